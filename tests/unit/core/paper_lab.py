"""A host on paper: the planner's steps are applied to values, so its rules are tested with no Docker."""

from dataclasses import replace

from ansible_collections.gpulab.core.plugins.module_utils._model.entries import parse_container
from ansible_collections.gpulab.core.plugins.module_utils._model.host import (
    Card,
    DockerContainer,
    Engine,
    Findings,
    Gpus,
    Host,
)
from ansible_collections.gpulab.core.plugins.module_utils._model.ports import host_sockets
from ansible_collections.gpulab.core.plugins.module_utils._model.records import Label, Ledger
from ansible_collections.gpulab.core.plugins.module_utils._model.roster import Roster, parse_roster
from ansible_collections.gpulab.core.plugins.module_utils._plan.planner import plan, with_undeclared

from tests.rig.topology import TOPOLOGIES, read_matrix


def cards_of(links, numa_nodes=None):
    return tuple(
        Card(
            f"GPU-{index}",
            index,
            "V100",
            numa_node=numa_nodes[index] if numa_nodes else 0,
            links={f"GPU-{other}": link for other, link in enumerate(row) if other != index},
        )
        for index, row in enumerate(links)
    )


def published_cards(name="dgx1-v100"):
    matrix = read_matrix(TOPOLOGIES / f"{name}.txt")
    return cards_of(matrix.links, matrix.numa_nodes)


class PaperLab:
    def __init__(self, **host):
        self.ledger = Ledger()
        self.host = Host(**{"name": "lab1", "engine": Engine(cpus=8), "gpus": Gpus("550", published_cards()), **host})
        self.findings = Findings(images={"ubuntu:latest": "sha256:ubuntu", "other:latest": "sha256:other"})

    def roster(self, *containers, undeclared="keep"):
        return self.apply(parse_roster(list(containers), [], undeclared, {"image": "ubuntu"}))

    def container(self, name, **options):
        return self.apply(Roster((parse_container({"name": name, **options}),)))

    def plan(self, roster):
        return plan(with_undeclared(roster, self.ledger), self.ledger, self.host, self.findings)

    def apply(self, roster):
        planned = self.plan(roster)
        for step in planned.steps:
            self._apply(step)
            claims = [claim for record in self.ledger.containers.values() for claim in record.claims]
            assert len(claims) == len(set(claims)), "held twice"
        return planned

    def cards(self, name):
        return sorted(int(claim[8:]) for claim in self.ledger.containers[name].claims if claim.startswith("gpu/"))

    def _apply(self, step):
        before = self.ledger.containers.pop(step.name, None)
        old = self.host.containers.pop(before.docker_id, None) if before else None
        if not step.after:
            return
        record, version = step.after, step.after.version
        container = old
        if step.intent:
            container = DockerContainer(
                id=f"id-{record.docker_name}",
                name=record.docker_name,
                label=Label(record.name, f"uid-{record.name}", step.intent),
                image_id=version.image_id,
                env=step.secrets,
                sockets=host_sockets(version.ports),
                gpu_requests=version.gpus,
            )
        container = replace(container, state=record.state, cpus=record.spec.cpus, memory=record.spec.memory)
        self.host.containers[container.id] = container
        self.ledger.containers[record.name] = replace(record, uid=f"uid-{record.name}", docker_id=container.id)


def changed(planned):
    return [step.name for step in planned.steps if step.changes]


def failure(planned):
    (only,) = planned.failures
    return only.message
