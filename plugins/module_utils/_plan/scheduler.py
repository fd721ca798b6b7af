"""Which of the free cards a container gets, by how they are wired."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from .._model.host import PCI_LINKS, Card

_NVLINK = 1000  # One NVLink outweighs any sum of PCI paths.

# Larger is better: weakest link, total link quality, fewer NUMA nodes, quality of what stays free, nearer NICs.
Rank = tuple[int, ...]
Nearness = Callable[[Sequence[Card]], tuple[int, ...]]


def link_quality(link: str | None) -> int:
    if link and link.startswith("NV"):
        return _NVLINK * int(link[2:])
    return PCI_LINKS.index(link) + 1 if link in PCI_LINKS else 0


def choose(
    count: int, available: Sequence[Card], held: Collection[str] = (), nearness: Nearness | None = None
) -> tuple[Card, ...] | None:
    """The best `count` cards of one model, or None if no model has that many.

    `available` includes the cards already held. Those stay, and a shrink keeps the best subset of them.
    Ties go to the lowest indices.
    """
    best: tuple[tuple[int, Rank], tuple[Card, ...]] | None = None
    ordered = sorted(available, key=lambda card: card.index)
    for model in dict.fromkeys(card.model for card in ordered):
        pool = [card for card in ordered if card.model == model]
        if len(pool) < count:
            continue
        own = [position for position, card in enumerate(pool) if card.uuid in held]
        if len(own) >= count:
            rank, picked = _search(pool, [], own, count, nearness)
        else:
            others = [position for position in range(len(pool)) if position not in own]
            rank, picked = _search(pool, own, others, count, nearness)
        key = (min(len(own), count), rank)
        if best is None or key > best[0]:
            best = (key, tuple(pool[position] for position in sorted(picked)))
    return best[1] if best else None


def _search(
    pool: list[Card], fixed: list[int], candidates: list[int], count: int, nearness: Nearness | None
) -> tuple[Rank, list[int]]:
    """Every subset, scored as it grows, dropping a branch once its weakest link cannot win."""
    quality = [[0 if a is b else link_quality(a.links.get(b.uuid)) for b in pool] for a in pool]
    degree = [sum(row) for row in quality]
    order = fixed + candidates
    chosen: list[int] = []
    best: tuple[Rank, list[int]] = ((-1, 0, 0, 0), [])

    def grow(start: int, weakest: int, total: int, degrees: int) -> None:
        nonlocal best
        if len(chosen) == count:
            span = len({pool[position].numa_node for position in chosen})
            # The free cards lose every link that touches the subset.
            rank: Rank = (weakest, total, -span, total - degrees)
            if nearness and rank >= best[0][: len(rank)]:
                rank += nearness([pool[position] for position in chosen])
            if rank > best[0]:
                best = (rank, list(chosen))
            return
        last = start if start < len(fixed) else len(order) - (count - len(chosen))
        for step in range(start, last + 1):
            row = quality[order[step]]
            links = [row[position] for position in chosen]
            lowest = min([weakest, *links])
            if lowest >= best[0][0]:
                chosen.append(order[step])
                grow(step + 1, lowest, total + sum(links), degrees + degree[order[step]])
                chosen.pop()

    grow(0, _NVLINK**2, 0, 0)
    return best
