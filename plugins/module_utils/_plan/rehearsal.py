"""Whether containers would get their VFs on a host.

Counting is not enough: the PFs that a container needs depend on the cards that the host's scheduler picks for it. So
placement runs that host's own planner, on a copy of how it is wired.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._model.entries import ContainerEntry
from .._model.errors import LabError
from .._model.fabric import Fabric, PhysicalFunction, VirtualFunction
from .._model.host import Card, Findings, Gpus, Host
from .._model.records import ContainerRecord, Ledger, Version, gpu_claim, vf_claim
from .._model.roster import Roster
from .._model.spec import STARTED, ContainerSpec
from .holdings import Holdings
from .planner import plan

_DEVICE_OPTIONS = ("gpus", "gpu_model", "gpu_ids", "rdma")
_IMAGE, _OTHERS = "any", "(others)"


@dataclass(frozen=True)
class Wiring:
    """A host's usable cards and its VFs, and those of them that are taken."""

    cards: tuple[Card, ...]
    fabric: Fabric
    taken_cards: tuple[str, ...]
    taken_vfs: tuple[str, ...]

    @classmethod
    def of(cls, host: Host, holdings: Holdings) -> Wiring:
        cards = tuple(
            Card(card.uuid, card.index, card.model, numa_node=card.numa_node, links=card.links)
            for card in host.gpus.cards
            if card.usable
        )
        return cls(
            cards,
            host.fabric,
            tuple(card.uuid for card in cards if holdings.taken_by(gpu_claim(card.uuid), "")),
            tuple(vf.pci_address for vf in host.fabric.vfs if holdings.taken_by(vf_claim(vf.pci_address), "")),
        )

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Wiring:
        fabric = Fabric(
            tuple(PhysicalFunction(**pf) for pf in stored["fabric"]["pfs"]),
            tuple(VirtualFunction(**vf) for vf in stored["fabric"]["vfs"]),
        )
        cards = tuple(Card(**{**card, "processes": ()}) for card in stored["cards"])
        return cls(cards, fabric, tuple(stored["taken_cards"]), tuple(stored["taken_vfs"]))


def check_vfs(entries: Sequence[ContainerEntry], wiring: Wiring | None) -> None:
    """`entries` are all that are new to the host, as declared. Raises LabError with the rest of a sentence about it."""
    askers = [entry.name for entry in entries if entry.options.get("rdma")]
    if not askers:
        return
    if not wiring:
        raise LabError("has no SR-IOV VFs")
    taken = Version(0, ContainerSpec(), _IMAGE, wiring.taken_cards, vfs=wiring.taken_vfs)
    ledger = Ledger(containers={_OTHERS: ContainerRecord(_OTHERS, "", STARTED, taken)})
    host = Host("", gpus=Gpus(cards=wiring.cards), fabric=wiring.fabric)
    if plan(Roster(tuple(map(_devices_only, entries))), ledger, host, Findings(images={_IMAGE: _IMAGE})).failures:
        free = [vf.pf for vf in wiring.fabric.vfs if vf.pci_address not in wiring.taken_vfs]
        counts = ", ".join(f"{free.count(pf.name)} of {pf.name}" for pf in wiring.fabric.pfs)
        raise LabError(f"has too few VFs for {' and '.join(askers)} (free: {counts})")


def _devices_only(entry: ContainerEntry) -> ContainerEntry:
    options = {name: value for name, value in entry.options.items() if name in _DEVICE_OPTIONS}
    return ContainerEntry(entry.name, {**options, "image": _IMAGE}, state=entry.state)
