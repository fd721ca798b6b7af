"""Placing the fleet's containers: each host says what room it has, and then one of them decides for all."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from .._model.errors import LabError
from .._model.fleet import Placement
from .._model.fleet_roster import FleetRoster, with_share
from .._model.records import gpu_claim, port_claim
from .._model.roster import Roster
from .._model.spec import ABSENT, ContainerSpec
from .._plan.holdings import Holdings
from .._plan.placement import Assignment, Room, place
from .._plan.rehearsal import Wiring
from .._plan.steps import ContainerStep
from .._system.fleet_store import FleetStore
from .._system.paths import mount_fault
from .applying import apply_roster
from .run import Run

_ATTEMPTS = 20


def survey(run: Run, own: Roster, fleet: FleetRoster) -> Room:
    """`run` must not write. The room is what this host's own planner would leave."""
    host, ledger = run.host, run.ledger
    specs = {entry.name: ContainerSpec(**entry.options) for entry in fleet.roster.containers}
    bound = {name for name in specs if _is_bound_here(run, name, fleet.pins.get(name, ""))}
    roster = with_share(own, fleet, bound, {volume for name in bound for volume in specs[name].volume_names})
    holdings, records = Holdings.of(ledger, host), set(ledger.containers)
    for step in apply_roster(run, roster).steps:
        if isinstance(step, ContainerStep):
            holdings = holdings.after(step.before, step.after)
            records = records | {step.name} if step.after else records - {step.name}
    cards = {card.uuid: card.model for card in host.gpus.cards if card.usable and host.has_toolkit}
    claims = [*holdings.holders, *holdings.outsiders]
    return Room(
        host=host.name,
        containers=tuple(ledger.containers),
        volumes=tuple({*ledger.volumes, *(entry.name for entry in own.volumes if entry.state != ABSENT)}),
        surveyed=True,
        in_service=not (ledger.host and ledger.host.out_of_service),
        cards=cards,
        free=tuple(uuid for uuid in cards if not holdings.taken_by(gpu_claim(uuid), "")),
        sockets=tuple(claim.removeprefix(port_claim("")) for claim in claims if claim.startswith(port_claim(""))),
        load=len(records),
        unfit={name: why for name, spec in specs.items() if name not in bound and (why := _unfit(run, spec))},
        wiring=Wiring.of(host, holdings) if host.fabric.vfs and any(spec.rdma for spec in specs.values()) else None,
    )


def decide(
    store: FleetStore, fleet: FleetRoster, surveys: Sequence[Room], hosts: Collection[str], writes: bool
) -> tuple[Assignment, dict[str, str]]:
    """Also returns the placements that are new. Each is recorded before any host acts on it."""
    wanted = {entry.name for entry in fleet.roster.containers if entry.state != ABSENT}
    placed: dict[str, str] = {}
    for _attempt in range(_ATTEMPTS):
        store.load()
        rooms = {
            member.name: Room(member.name, tuple(member.ledger.containers), tuple(member.ledger.volumes))
            for member in store.ledgers()
            if not member.error
        }
        rooms.update({room.host: room for room in surveys})
        assignment = place(fleet, store.placements, list(rooms.values()), hosts)
        for name, host in assignment.containers.items():
            known = store.placements.get(name, Placement(""))
            if name in wanted and known.host != host:
                if writes and not store.save_placement(name, replace(known, host=host)):
                    break
                placed[name] = host
        else:
            return assignment, placed
    raise LabError("Other runs keep placing the same containers. Run again when they have ended.")


def _is_bound_here(run: Run, name: str, pin: str) -> bool:
    placement = run.fleet.placements.get(name)
    return name in run.ledger.containers or run.host.name == (pin or (placement.host if placement else ""))


def _unfit(run: Run, spec: ContainerSpec) -> str:
    if spec.cpus > run.engine.cpus:
        return f"has only {run.engine.cpus} cpus"
    if spec.disk_size and spec.quota == "enforce" and run.disk_quotas.fault:
        return "cannot enforce disk_size"
    paths = [mount.source for mount in spec.mounts if mount.is_host_path]
    return next((f"cannot mount {path}" for path in paths if mount_fault(path, run.config, run.engine)), "")
