"""A DGX-1 on paper, with the published matrix of its cards and its four PFs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ansible_collections.gpulab.core.plugins.module_utils._model.entries import ContainerEntry, parse_container
from ansible_collections.gpulab.core.plugins.module_utils._model.fabric import (
    Fabric,
    PhysicalFunction,
    VirtualFunction,
)
from ansible_collections.gpulab.core.plugins.module_utils._model.host import Card, DockerContainer, Findings, Gpus, Host
from ansible_collections.gpulab.core.plugins.module_utils._model.records import Label, Ledger
from ansible_collections.gpulab.core.plugins.module_utils._model.roster import Roster
from ansible_collections.gpulab.core.plugins.module_utils._plan.planner import plan

from tests.rig.topology import TOPOLOGIES, read_matrix

DGX1 = read_matrix(TOPOLOGIES / "dgx1-v100.txt")
UUIDS = [f"GPU-{index}" for index in range(8)]


class Dgx1:
    """A host on which every planned step succeeds."""

    def __init__(self, vfs_per_pf: int = 16) -> None:
        cards = tuple(
            Card(uuid, index, "V100", numa_node=DGX1.numa_nodes[index], links=dict(zip(UUIDS, DGX1.links[index])))
            for index, uuid in enumerate(UUIDS)
        )
        pfs = tuple(
            PhysicalFunction(name, f"0000:0{n}:00.0", links={uuid: row[n] for uuid, row in zip(UUIDS, DGX1.nic_links)})
            for n, name in enumerate(DGX1.nics)
        )
        vfs = tuple(
            VirtualFunction(f"0000:0{n}:{number + 1:02x}.0", pf.name, number, interface="at-home")
            for n, pf in enumerate(pfs)
            for number in range(vfs_per_pf)
        )
        self.host = Host("lab1", gpus=Gpus("550", cards), fabric=Fabric(pfs, vfs))
        self.ledger = Ledger()
        self.changes: list[str] = []

    def apply(self, *entries: dict[str, Any]) -> list[str]:
        """Returns the refusals."""
        return self.apply_entries(*(parse_container({"image": "os:1", **entry}) for entry in entries))

    def apply_entries(self, *entries: ContainerEntry) -> list[str]:
        planned = plan(Roster(entries), self.ledger, self.host, Findings(images={"os:1": "sha256:1"}))
        self.changes = [change for step in planned.steps for change in step.changes]
        for step in planned.steps:
            old = self.host.containers.pop(step.name, None)
            self.ledger.containers.pop(step.name, None)
            if step.after:
                label = Label(step.name, step.name, step.intent) if step.intent else old.label
                env = self.host.fabric.environment(step.after.version.vfs)
                container = DockerContainer(step.name, step.after.docker_name, step.after.state, label, env=env)
                self.host.containers[step.name] = container
                self.ledger.containers[step.name] = replace(step.after, uid=step.name, docker_id=step.name)
        return [failure.message for failure in planned.failures]

    def change_vf(self, pci_address: str, **changes: Any) -> None:
        vfs = tuple(replace(vf, **changes) if vf.pci_address == pci_address else vf for vf in self.host.fabric.vfs)
        self.host = replace(self.host, fabric=replace(self.host.fabric, vfs=vfs))

    def vfs(self, name: str) -> tuple[str, ...]:
        return self.ledger.containers[name].version.vfs

    def pfs(self, name: str) -> list[str]:
        return [self.host.fabric.vf(address).pf for address in self.vfs(name)]

    def cards(self, name: str) -> list[int]:
        return [UUIDS.index(uuid) for uuid in self.ledger.containers[name].version.gpus]
