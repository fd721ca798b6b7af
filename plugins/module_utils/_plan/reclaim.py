"""When a container's cards are taken back, and when it gets them again."""

from __future__ import annotations

from collections.abc import Sequence

from .._model.fleet import Watch
from .._model.host import Card
from .._model.records import ContainerRecord, Reclaim
from .._model.times import end_of, show_duration, stamp
from .wishes import Wish

EXPIRED, IDLE = "expired", "idle"


def reclaim_for(wish: Wish) -> Reclaim | None:
    """A reclaim stands for as long as the declaration that it was made under does."""
    if wish.entry.reclaim:
        return wish.entry.reclaim
    if not wish.current or wish.entry.renew or wish.spec.terms != wish.current.spec.terms:
        return None
    return wish.current.reclaim


def is_active(card: Card | None) -> bool | None:
    """A process counts even at no load, because taking the card would end it. None is unknown."""
    if card and (card.processes or card.utilization):
        return True
    return None if not card or card.processes is None or card.utilization is None else False


def next_watch(
    record: ContainerRecord, activity: Sequence[bool | None], last: Watch | None, now: float, notice: int, gap: bool
) -> Watch:
    """`activity` has an item for each of its cards. `gap` says that samples were missed since `last`."""
    spec = record.spec
    subject = f"{record.uid} {record.version.number} {spec.expires} {spec.idle_timeout}"
    last = last if last and last.subject == subject else Watch(subject)
    idle_since = None
    if activity and all(active is False for active in activity):
        idle_since = now if gap or last.idle_since is None else min(last.idle_since, now)

    ends = []  # Each with the reason, and the notice that is owed.
    if spec.expires:
        ends.append((end_of(spec.expires), EXPIRED, float(notice)))
    if spec.idle_timeout and idle_since is not None:
        ends.append((idle_since + spec.idle_timeout, IDLE, min(notice, spec.idle_timeout / 2)))
    watches = []
    for end, reason, owed in ends:
        if now >= end - owed:
            standing = last.reason == reason and (reason == EXPIRED or last.idle_since == idle_since)
            warned = last.warned if standing else now
            watches.append(Watch(subject, idle_since, reason, warned, max(end, warned + owed)))
    return min(watches, key=lambda watch: watch.deadline, default=Watch(subject, idle_since))


def is_due(watch: Watch, now: float) -> bool:
    """Never in the sample that gives the warning."""
    return bool(watch.reason) and watch.warned < now and watch.deadline <= now


def notice_for(record: ContainerRecord, watch: Watch | None) -> str:
    """What its owner is told. Empty if there is nothing to say."""
    spec, reclaim = record.spec, record.version.reclaim
    if reclaim:
        why = f"it expired ({spec.expires})"
        why = why if reclaim.reason == EXPIRED else f"they were idle for {show_duration(spec.idle_timeout)}"
        return (
            f"The GPUs of {record.name} were taken back at {reclaim.time}, because {why}. "
            "Its files are as they were. Ask your admin to renew it."
        )
    if not watch or not watch.reason:
        return ""
    unless = "unless your admin moves its expiry date" if watch.reason == EXPIRED else "unless they are used by then"
    return (
        f"The GPUs of {record.name} will be taken back at {stamp(watch.deadline)}, {unless}. "
        "That restarts the container. Its files and this login stay."
    )
