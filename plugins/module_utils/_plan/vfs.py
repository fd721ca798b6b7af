"""The VFs that a container is to have."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from .._model.errors import LabError, Shortage
from .._model.fabric import AUTO, PhysicalFunction, VirtualFunction
from .._model.host import Card, Host
from .._model.records import vf_claim
from .._model.spec import STOPPED
from . import scheduler
from .holdings import Holdings
from .wishes import Wish

Pools = dict[str, list[VirtualFunction]]  # By PF: the VFs that one container could have, its own first.


def vfs_for(wish: Wish, host: Host, holdings: Holdings, cards: tuple[str, ...], restarts: bool) -> tuple[str, ...]:
    """PCI addresses, in the order rdma0, rdma1, ... Like its cards, a stopped container's are only tried first."""
    if not wish.spec.rdma:
        return ()
    current = wish.current
    own = current.vfs if current else ()
    same_wish = current and (current.spec.rdma, current.gpus) == (wish.spec.rdma, cards)
    if same_wish and (wish.state == STOPPED or (own and wish.holds_cards and wish.live and not restarts)):
        return own
    if not host.fabric.vfs:
        remedy = (
            "Its PFs have none: see systemctl status gpulab-sriov"
            if host.fabric.pfs
            else "Declare its cards in sriov_pfs and run gpulab.core.provision"
        )
        raise LabError(f"{wish.name} asks for rdma, but {host.name} has no SR-IOV VFs. {remedy}, or set rdma: false.")
    pools = _pools(wish, host, holdings)
    try:
        if wish.spec.rdma == AUTO and cards:
            counts = _one_from_each(_pfs_for(cards, host), wish, host, holdings, pools)
        else:
            counts = _spread(1 if wish.spec.rdma == AUTO else int(wish.spec.rdma), cards, wish, host, holdings, pools)
    except Shortage:
        if wish.state == STOPPED:
            return ()
        raise
    chosen = {vf.pci_address for name, count in counts.items() for vf in pools[name][:count]}
    return tuple(vf.pci_address for vf in host.fabric.vfs if vf.pci_address in chosen)


def choose_cards(
    count: int, available: Sequence[Card], own: Collection[str], wish: Wish, host: Host, holdings: Holdings
) -> tuple[Card, ...] | None:
    """As the scheduler, with the distance to PFs that have a VF to give as the last criterion."""
    pools = _pools(wish, host, holdings)
    with_room = [pf for pf in host.fabric.pfs if pools.get(pf.name)]
    nearest = {card.uuid: {pf.name for pf in _nearest(card.uuid, with_room)} for card in available}
    quality = {card.uuid: max((_nearness(pf, [card.uuid]) for pf in with_room), default=0) for card in available}

    def nearness(cards: Sequence[Card]) -> tuple[int, int]:
        return sum(quality[card.uuid] for card in cards), -len({name for card in cards for name in nearest[card.uuid]})

    # With rdma: true, a card whose PF has run out would get the request refused.
    served = [
        card
        for card in available
        if wish.spec.rdma != AUTO or all(pools[pf.name] for pf in _nearest(card.uuid, _in_service(host)))
    ]
    return scheduler.choose(count, served, own, nearness) or scheduler.choose(count, available, own, nearness)


def environment_has_shifted(wish: Wish, host: Host) -> bool:
    """Whether the container was made for other RDMA devices than its VFs have now."""
    if not wish.source or not wish.current:
        return False
    declared = wish.spec.env.keys() | wish.secrets.keys()
    wanted = host.fabric.environment(wish.current.vfs)
    return any(wish.source.env.get(name) != value for name, value in wanted.items() if name not in declared)


def adopted_overrides(wish: Wish, host: Host, vfs: tuple[str, ...]) -> list[str]:
    """Variables that came with an adopted container name the devices that it had then, and nobody declared them."""
    adopted = wish.spec.adopted_options.get("env", {})
    return [
        f"{wish.name} keeps {name}={adopted[name]} from its adoption, but its VFs need {value}. Declare env without it."
        for name, value in host.fabric.environment(vfs).items()
        if name in adopted and wish.spec.env.get(name) == adopted[name] != value
    ]


def _in_service(host: Host) -> list[PhysicalFunction]:
    names = {vf.pf for vf in host.fabric.vfs}
    return [pf for pf in host.fabric.pfs if pf.name in names]


def _pools(wish: Wish, host: Host, holdings: Holdings) -> Pools:
    own = wish.current.vfs if wish.current else ()
    pools: Pools = {pf.name: [] for pf in _in_service(host)}
    for vf in sorted(host.fabric.vfs, key=lambda vf: vf.pci_address not in own):
        if not holdings.taken_by(vf_claim(vf.pci_address), wish.name, wish.source_id):
            pools[vf.pf].append(vf)
    return pools


def _nearness(pf: PhysicalFunction, cards: Sequence[str]) -> int:
    return max((scheduler.link_quality(pf.links.get(uuid)) for uuid in cards), default=0)


def _nearest(uuid: str, pfs: Sequence[PhysicalFunction]) -> list[PhysicalFunction]:
    best = max((_nearness(pf, [uuid]) for pf in pfs), default=0)
    return [pf for pf in pfs if _nearness(pf, [uuid]) == best]


def _pfs_for(cards: tuple[str, ...], host: Host) -> list[str]:
    pfs = _in_service(host)
    if all(card.uuid in cards for card in host.gpus.cards if card.usable):
        return [pf.name for pf in pfs]
    return list(dict.fromkeys(pf.name for uuid in cards for pf in _nearest(uuid, pfs)))


def _one_from_each(names: list[str], wish: Wish, host: Host, holdings: Holdings, pools: Pools) -> Counter[str]:
    empty = [name for name in names if not pools[name]]
    if empty:
        raise Shortage(
            f"{wish.name} needs a VF of {' and of '.join(names)}, and {' and '.join(empty)} on {host.name} "
            f"{'has' if len(empty) == 1 else 'have'} none free ({_takers(empty, wish, host, holdings)}). "
            "Stop one of them, raise vfs in sriov_pfs, or give rdma a number to take VFs of any PF."
        )
    return Counter(names)


def _spread(count: int, cards: Sequence[str], wish: Wish, host: Host, holdings: Holdings, pools: Pools) -> Counter[str]:
    """Over as many PFs as can be: the nearest first, then those of which it has a VF, then the least used."""
    free = sum(map(len, pools.values()))
    if free < count:
        hopeless = count > len(host.fabric.vfs)
        takers = _takers(pools, wish, host, holdings)
        raise (LabError if hopeless else Shortage)(
            f"{wish.name} needs {count} VF{'s' * (count != 1)}, and can have {free} of the {len(host.fabric.vfs)} on "
            f"{host.name}{f' ({takers})' if takers else ''}. "
            f"Lower rdma{'' if hopeless else ', stop one of them'}, or raise vfs in sriov_pfs."
        )
    own = wish.current.vfs if wish.current else ()
    same_cards = bool(wish.current and wish.current.gpus == tuple(cards))
    counts: Counter[str] = Counter()

    def turn(pf: PhysicalFunction) -> tuple[int, ...]:
        pool, taken = pools[pf.name], counts[pf.name]
        is_new = pool[taken].pci_address not in own
        # Unless its cards change, it keeps what it has, even if a nearer VF has come free.
        return (same_cards and is_new, taken, -_nearness(pf, cards), is_new, -len(pool))

    while sum(counts.values()) < count:
        counts[min((pf for pf in _in_service(host) if counts[pf.name] < len(pools[pf.name])), key=turn).name] += 1
    return counts


def _takers(pfs: Collection[str], wish: Wish, host: Host, holdings: Holdings) -> str:
    claims = [vf_claim(vf.pci_address) for vf in host.fabric.vfs if vf.pf in pfs]
    takers = Counter(filter(None, (holdings.taken_by(claim, wish.name, wish.source_id) for claim in claims)))
    return ", ".join(f"{name} holds {number}" for name, number in takers.most_common())
