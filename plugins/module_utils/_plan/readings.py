"""One sample of a host, from what is observed now and the sample before."""

from __future__ import annotations

from dataclasses import replace

from .._model.fleet import CardReading, Reading
from .._model.host import Card, Host
from .._model.records import Ledger, gpu_claim
from .._model.spec import STOPPED
from .._model.times import stamp
from .holdings import Holdings
from .reclaim import is_active, next_watch

USAGE_DAYS = 30
_MAX_INTRUDERS = 8


def next_reading(blank: Reading, last: Reading | None, ledger: Ledger, host: Host, notice: int) -> Reading:
    """`blank` has the time and the disk figures."""
    now = blank.time
    gap = not last or last.is_stale(now) or now < last.time
    holdings = Holdings.of(ledger, host)
    cards = tuple(_card(card, holdings) for card in host.gpus.cards)
    watches = {}
    usage = usage_since(last, now)
    for name, record in ledger.containers.items():
        if not record.current or record.state == STOPPED or not record.current.gpus:
            continue
        activity = [is_active(host.gpus.card(uuid)) for uuid in record.current.gpus]
        watches[name] = next_watch(record, activity, last.watches.get(name) if last else None, now, notice, gap)
        if last and not gap:
            day, owner = usage.setdefault(stamp(now)[:10], {}), record.spec.owner or name
            held, busy = day.get(owner, (0, 0))
            elapsed = now - last.time
            day[owner] = [round(held + elapsed * len(activity), 1), round(busy + elapsed * activity.count(True), 1)]
    return replace(
        blank,
        driver_version=host.gpus.driver_version,
        driver_error=host.gpus.fault,
        cards=cards,
        watches=watches,
        usage=usage,
        unsent=last.unsent if last else (),
    )


def usage_since(reading: Reading | None, now: float) -> dict[str, dict[str, list[float]]]:
    """A copy of the days that still count."""
    first = stamp(now - (USAGE_DAYS - 1) * 86400)[:10]
    return {day: dict(owners) for day, owners in (reading.usage if reading else {}).items() if day >= first}


def _card(card: Card, holdings: Holdings) -> CardReading:
    claim = gpu_claim(card.uuid)
    return CardReading(
        uuid=card.uuid,
        index=card.index,
        model=card.model,
        fault=card.fault or ("is split by MIG" if card.mig else ""),
        container=holdings.holders.get(claim, ""),
        active=is_active(card),
        utilization=card.utilization,
        memory_used=card.memory_used,
        memory_total=card.memory_total,
        power_draw=card.power_draw,
        intruders=tuple(user.name for user in holdings.outsiders.get(claim, ()))[:_MAX_INTRUDERS],
    )
