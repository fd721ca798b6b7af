"""How many cards an owner may hold across the fleet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from .._model.errors import LabError, Shortage
from .._model.fleet import Member
from .._model.host import Allowance
from .._model.records import ContainerRecord, gpu_claim
from .holdings import Holdings
from .steps import ContainerStep


def allowance_of(owner: str, cap: int, members: Iterable[Member], without: Collection[str] = ()) -> Allowance:
    """`without` are the uids of containers not to count. One that is being moved is on two hosts, and counts once."""
    held: dict[str, tuple[str, int]] = {}
    for member in members:
        if member.error:
            raise LabError(f"The GPUs of {owner} cannot be counted for max_gpus. {member.error}")
        for record in member.ledger.containers.values():
            count = record.cards_by_owner.get(owner, 0)
            if record.uid not in without and count > held.get(record.uid, ("", 0))[1]:
                held[record.uid] = (f"{record.name} on {member.name}", count)
    return Allowance(cap, dict(held.values()))


def check_allowance(name: str, owner: str, count: int, allowance: Allowance) -> None:
    held = sum(allowance.held.values())
    if held + count > allowance.cap:
        where = ", ".join(f"{place}: {number}" for place, number in sorted(allowance.held.items()))
        raise Shortage(
            f"{name} needs {count} GPU{'s' * (count != 1)}, but {owner} may hold {allowance.cap} in the fleet"
            + (f" and has {held} in other containers ({where})" if held else "")
            + f". Lower gpus, stop one of them, or raise max_gpus of {owner} in lab_users."
        )


def check_cap(
    step: ContainerStep, allowances: Mapping[str, Allowance], holdings: Holdings, records: Mapping[str, ContainerRecord]
) -> None:
    """Only growth is refused, so a cap that is lowered takes nothing away. `allowances` count the other hosts."""
    before = step.before.cards_by_owner if step.before else {}
    for owner, count in (step.after.cards_by_owner if step.after else {}).items():
        if owner in allowances and count > before.get(owner, 0):
            here = Counter(
                name
                for claim, name in holdings.holders.items()
                if claim.startswith(gpu_claim("")) and name != step.name
                if name in records and (records[name].spec.owner or name) == owner
            )
            allowance = Allowance(allowances[owner].cap, {**allowances[owner].held, **here})
            check_allowance(step.name, owner, count, allowance)
