"""What the fleet's records allow on this host: caps, service, and containers that were moved."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from .._model.errors import LabError
from .._model.fleet import Placement
from .._model.host import Allowance
from .._model.records import HostRecord
from .._model.roster import Roster
from .._model.spec import ABSENT, STOPPED
from .._plan.caps import allowance_of
from .._plan.service import with_service
from .._plan.steps import Failure
from .._plan.wishes import Wish
from .._system.move_marks import ARRIVED_HERE, LEFT, Marks
from .run import Run


def declare_caps(run: Run, caps: Mapping[str, int | None]) -> list[str]:
    """They are stored, so that they also bind tasks that are given no users. Returns what changes."""
    changes = []
    for owner, cap in caps.items():
        if run.fleet.caps.get(owner) != cap:
            changes.append(f"max_gpus of {owner}: {'unlimited' if cap is None else cap}")
            run.fleet.caps.pop(owner, None)
            run.fleet.caps.update({} if cap is None else {owner: cap})
            if run.writes:
                run.fleet.save_cap(owner, cap)
    return changes


def declare_service(run: Run, host_is_out: bool | None, cards: tuple[str, ...] | None) -> list[str]:
    """None keeps what is recorded. Returns what changes."""
    before = run.ledger.host or HostRecord(run.engine.id)
    after = replace(
        before,
        out_of_service=before.out_of_service if host_is_out is None else host_is_out,
        gpus_out_of_service=before.gpus_out_of_service if cards is None else cards,
    )
    for uuid in cards or ():
        if not run.host.gpus.card(uuid) and not run.host.gpus.fault:
            run.warn(f"{uuid} is to be out of service, but is not on {run.host.name}. Check it with nvidia-smi -L.")
    if after == before:
        return []
    if run.writes:
        run.store.save_host(after)
    run.store.ledger = replace(run.ledger, host=after)
    run.host = replace(run.host, gpus=with_service(run.host.gpus, after))
    out = ["the host"] * after.out_of_service + list(after.gpus_out_of_service)
    return [f"out of service: {', '.join(out) or 'nothing'}"]


def allowances(run: Run, wishes: Sequence[Wish], arriving: Collection[str] = ()) -> dict[str, Allowance]:
    """What capped owners hold on other hosts. The fleet is read only if one of them may be about to get more."""
    owners = {wish.spec.owner or wish.name for wish in wishes if _may_grow(wish)} & run.fleet.caps.keys()
    if not owners:
        return {}
    others = [member for member in run.fleet.ledgers() if member.name != run.host.name]
    here = {*arriving, *(record.uid for record in run.ledger.containers.values())}
    return {owner: allowance_of(owner, run.fleet.caps[owner], others, without=here) for owner in owners}


def with_arrivals_spared(run: Run, roster: Roster) -> Roster:
    """The inventory may not have caught up with a move, and that must not cost the container."""
    declared = {entry.name for entry in roster.containers} | roster.spared
    moved = {name for name, placement in run.fleet.placements.items() if placement.left}
    arrived = Marks(run.storage, ARRIVED_HERE).all()
    moved |= {name for name, record in run.ledger.containers.items() if record.uid in arrived}
    spared = moved & run.ledger.containers.keys() - declared if roster.undeclared != "keep" else set()
    run.warn(*(f"{name} was moved here and is not declared. It is left alone: declare it." for name in sorted(spared)))
    return replace(roster, spared=roster.spared | spared)


def departed(run: Run, roster: Roster) -> list[Failure]:
    """Entries that would make an empty namesake of something that was moved away."""
    containers = {entry.name for entry in roster.containers if entry.state != ABSENT} - run.ledger.containers.keys()
    volumes = {entry.name for entry in roster.volumes if entry.state != ABSENT} - run.ledger.volumes.keys()
    failures = []
    placements = {name: Placement.load(mark) for name, mark in Marks(run.storage, LEFT).all().items()}
    placements.update({name: placement for name, placement in run.fleet.placements.items() if placement.left})
    for name, placement in placements.items():
        if run.host.name in placement.left:
            gone = [("container", name)] * (name in containers)
            gone += [("volume", volume) for volume in placement.volumes if volume in volumes]
            failures += [
                Failure(
                    kind,
                    item,
                    f"The {kind} {item} was moved from {run.host.name} to {placement.host}, so no empty one is made "
                    f"here. Declare it for {placement.host}, or bring {name} back with the playbook gpulab.core.move. "
                    f"If {name} has been deleted there, apply it once with state: absent here.",
                )
                for kind, item in gone
            ]
    return failures


def check_still_placed(run: Run, homes: Mapping[str, str]) -> None:
    """Settling an interrupted move can give a container back to its source, after the play has assigned it."""
    given_back = [
        name
        for name, placement in run.fleet.placements.items()
        if run.writes and homes.get(name) == run.host.name != placement.host and name not in run.ledger.containers
    ]
    if given_back:
        raise LabError(f"The host of {', '.join(given_back)} changed during this run. Run again.")


def forget_removed(run: Run, roster: Roster) -> None:
    """A container that is deleted frees its name in the fleet."""
    for entry in roster.containers:
        placement = run.fleet.placements.get(entry.name)
        if entry.state == ABSENT and entry.name not in run.ledger.containers and run.writes:
            Marks(run.storage, LEFT).clear(entry.name)
            if placement and placement.host == run.host.name and not placement.move:
                run.fleet.save_placement(entry.name, None)


def _may_grow(wish: Wish) -> bool:
    if wish.state == STOPPED or not wish.spec.gpus:
        return False
    current = wish.current
    return not (current and wish.holds_cards and (current.spec.owner, len(current.gpus)) == _asked(wish))


def _asked(wish: Wish) -> tuple[str, int | str]:
    return wish.spec.owner, wish.spec.gpus
