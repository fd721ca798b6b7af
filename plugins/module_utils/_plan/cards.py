"""The cards that a container is to have."""

from __future__ import annotations

from collections import Counter

from .._model.errors import LabError, Shortage
from .._model.host import Card, Host
from .._model.records import gpu_claim
from .._model.spec import STOPPED
from .._model.values import ALL
from . import scheduler, vfs
from .holdings import Holdings
from .wishes import Wish


def cards_for(wish: Wish, host: Host, holdings: Holdings, restarts_anyway: bool) -> tuple[str, ...]:
    """A stopped container's cards are only those that it will try first: it has no claim on them."""
    own = wish.current.gpus if wish.current else wish.source.cards(host.gpus) if wish.source else ()
    if wish.current and wish.spec.card_wish == wish.current.spec.card_wish and not wish.current.reclaim:
        undisturbed = wish.holds_cards and wish.live and not restarts_anyway
        if undisturbed or wish.state == STOPPED:
            return own
    if not wish.spec.gpus:
        return ()
    try:
        return tuple(sorted(card.uuid for card in _choose(wish, host, holdings, own)))
    except Shortage:
        if wish.state == STOPPED:
            return ()
        raise


def _choose(wish: Wish, host: Host, holdings: Holdings, own: tuple[str, ...]) -> tuple[Card, ...]:
    suitable = _suitable(wish, host)
    count = len(suitable) if wish.spec.gpus == ALL else int(wish.spec.gpus)
    held = own if wish.holds_cards else ()
    takers = {
        card.uuid: holdings.taken_by(gpu_claim(card.uuid), wish.name, wish.source_id)
        for card in suitable
        if card.uuid not in held
    }
    available = [card for card in suitable if not takers.get(card.uuid)]
    if wish.spec.gpus == ALL or wish.spec.gpu_ids:
        chosen = tuple(available) if len(available) == count else None
    elif wish.spec.rdma:
        chosen = vfs.choose_cards(count, available, own, wish, host, holdings)
    else:
        chosen = scheduler.choose(count, available, own)
    if chosen:
        return chosen
    holds = sum(card.uuid in held for card in suitable)
    free = len(available) - holds
    reasons = [f"{name} holds {number}" for name, number in Counter(filter(None, takers.values())).most_common()]
    reasons += [f"GPU {card.index} {card.fault or 'is split by MIG'}" for card in host.gpus.cards if not card.usable]
    if len({card.model for card in available}) > 1:
        reasons.append("the free ones are of several models")
    hopeless = count > len(suitable)
    raise (LabError if hopeless else Shortage)(
        f"{wish.name} needs {count} GPU{'s' * (count != 1)}, holds {holds}, and {free} "
        f"{'is' if free == 1 else 'are'} free on {host.name}{' (' + ', '.join(reasons) + ')' if reasons else ''}. "
        + (f"Lower gpus: the host has {len(suitable)} that suit." if hopeless else "Lower gpus, or stop one of them.")
    )


def _suitable(wish: Wish, host: Host) -> list[Card]:
    asked = f"{wish.name} needs GPUs, but"
    if host.gpus.fault:
        raise LabError(f"{asked} {host.gpus.fault}")
    if not host.gpus.cards:
        raise LabError(f"{asked} {host.name} has no NVIDIA driver, or no card. Install the driver, or set gpus: 0.")
    if not host.has_toolkit:
        raise LabError(f"{asked} {host.name} lacks the NVIDIA Container Toolkit. Run gpulab.core.provision.")
    for uuid in wish.spec.gpu_ids:
        card = host.gpus.card(uuid)
        if not card or not card.usable:
            why = (card.fault or "is split by MIG") if card else f"is not on {host.name}"
            raise LabError(f"{asked} {uuid} {why}. Name another card in gpu_ids; gpu_facts lists them.")
    model = wish.spec.gpu_model.lower()
    suitable = [
        card
        for card in host.gpus.cards
        if card.usable and model in card.model.lower() and (not wish.spec.gpu_ids or card.uuid in wish.spec.gpu_ids)
    ]
    if not suitable:
        models = ", ".join(sorted({card.model for card in host.gpus.cards if card.usable})) or "none"
        kind = f" of the model {wish.spec.gpu_model!r}" if model else ""
        raise LabError(f"{asked} {host.name} has no usable card{kind} (usable models: {models}). Ask for what it has.")
    return suitable


def nodes_have_shifted(wish: Wish, host: Host) -> bool:
    """Whether the container's device nodes now belong to other cards, as after a change of hardware."""
    if not wish.source or not wish.current:
        return False
    given = {request for request in wish.source.gpu_requests if request.startswith("/dev/")}
    cards = [host.gpus.card(uuid) for uuid in wish.current.gpus]
    return bool(given) and any(
        card and card.minor is not None and f"/dev/nvidia{card.minor}" not in given for card in cards
    )


def card_warnings(wish: Wish, host: Host, cards: tuple[str, ...]) -> list[str]:
    if wish.state == STOPPED or host.gpus.fault:
        return []
    found = {uuid: host.gpus.card(uuid) for uuid in cards}
    return [
        f"{wish.name} holds {uuid}, which {card.fault if card else 'is gone'}. "
        "Apply it once with restart: true to replace that card with a free one."
        for uuid, card in found.items()
        if not card or card.fault
    ]
