"""The whole fleet as plain data. Holders come from the records, and loads from each host's latest sample."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .._model.fleet import CardReading, Member, Placement, Reading
from .._model.records import ContainerRecord, HostRecord
from .._model.spec import PAUSED, STARTED
from .._model.times import stamp
from .readings import usage_since
from .service import OUT_OF_SERVICE

STATUSES = ("free", "busy", "idle", "unknown", "faulty", "out_of_service")


def fleet_view(
    members: Sequence[Member], caps: Mapping[str, int], placements: Mapping[str, Placement], now: float
) -> dict[str, Any]:
    return {
        "time": stamp(now),
        "hosts": [_host(member, placements, now) for member in sorted(members, key=_by_name)],
        "owners": _owners(members, caps, now),
    }


def _by_name(member: Member) -> str:
    """lab2 comes before lab10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(12), member.name)


def _host(member: Member, placements: Mapping[str, Placement], now: float) -> dict[str, Any]:
    record, reading = member.ledger.host or HostRecord(""), member.reading or Reading(0, 0)
    stale = not member.reading or reading.is_stale(now)
    containers = [container for name, container in sorted(member.ledger.containers.items())]
    holders = {uuid: container for container in containers for uuid in _held(container)}
    cards = {device.uuid: CardReading(device.uuid, device.index, device.model) for device in record.devices}
    cards.update({card.uuid: card for card in reading.cards})
    return {
        "name": member.name,
        "address": reading.address or None,
        "in_service": not record.out_of_service,
        "sampled": stamp(reading.time) if member.reading else None,
        "age": max(round(now - reading.time), 0) if member.reading else None,
        "stale": stale,
        "error": member.error or reading.driver_error or None,
        "driver_version": reading.driver_version,
        "disk_used": reading.disk_used if member.reading else None,
        "disk_total": reading.disk_total if member.reading else None,
        "gpus": [
            _card(card, holders.get(card.uuid), record, reading, stale)
            for card in sorted(cards.values(), key=lambda card: card.index)
        ],
        "containers": [_container(container, reading, placements.get(container.name)) for container in containers],
        "volumes": [
            {"name": name, "owner": item.spec.owner or None, "size": item.spec.size or None}
            | {"used": reading.volumes.get(name)}
            for name, item in sorted(member.ledger.volumes.items())
        ],
    }


def _held(record: ContainerRecord) -> tuple[str, ...]:
    return record.version.gpus if record.state in (STARTED, PAUSED) or not record.current else ()


def _card(
    card: CardReading, holder: ContainerRecord | None, host: HostRecord, reading: Reading, stale: bool
) -> dict[str, Any]:
    fault = reading.driver_error or ("" if card.fault == OUT_OF_SERVICE else card.fault)
    out = card.uuid in host.gpus_out_of_service
    if fault:
        status = "faulty"
    elif holder:
        known = not stale and card.container == holder.name and card.active is not None
        status = "unknown" if not known else "busy" if card.active else "idle"
    elif card.intruders and not stale:
        status = "busy"
    else:
        status = "out_of_service" if out or host.out_of_service else "free"
    return {
        **{name: getattr(card, name) for name in ("index", "uuid", "model", "utilization", "power_draw")},
        "memory_used": card.memory_used,
        "memory_total": card.memory_total,
        "status": status,
        "fault": fault or None,
        "in_service": not out,
        "container": holder.name if holder else None,
        "owner": holder.spec.owner or holder.name if holder else None,
        "expires": holder.spec.expires or None if holder else None,
        "intruders": list(card.intruders),
    }


def _container(record: ContainerRecord, reading: Reading, placement: Placement | None) -> dict[str, Any]:
    spec, reclaim, held = record.spec, record.version.reclaim, _held(record)
    watch = reading.watches.get(record.name) if held else None
    move = placement.move if placement and placement.move and placement.move.uid == record.uid else None
    return {
        "name": record.name,
        "owner": spec.owner or record.name,
        "state": record.state,
        "gpus": list(held),
        "ports": dict(record.version.ports),
        "disk_used": reading.disks.get(record.name),
        "disk_size": spec.disk_size or None,
        "expires": spec.expires or None,
        "idle_timeout": spec.idle_timeout or None,
        "idle_since": stamp(watch.idle_since) if watch and watch.idle_since else None,
        "warning": {"reason": watch.reason, "deadline": stamp(watch.deadline)} if watch and watch.reason else None,
        "reclaimed": {"reason": reclaim.reason, "time": reclaim.time} if reclaim else None,
        "moving": {"from": move.source, "to": move.target, "stage": move.stage} if move else None,
    }


def _owners(members: Sequence[Member], caps: Mapping[str, int], now: float) -> list[dict[str, Any]]:
    totals: dict[str, list[float]] = {owner: [0, 0, 0] for owner in caps}  # Cards, seconds held, seconds busy.
    for member in members:
        for record in member.ledger.containers.values():
            for owner, count in record.cards_by_owner.items():
                totals.setdefault(owner, [0, 0, 0])[0] += count
        for owners in usage_since(member.reading, now).values():
            for owner, (held, busy) in owners.items():
                total = totals.setdefault(owner, [0, 0, 0])
                total[1:] = [total[1] + held, total[2] + busy]
    return [
        {"name": owner, "gpus": count, "max_gpus": caps.get(owner)}
        | {"gpu_hours": round(held / 3600, 3), "busy_gpu_hours": round(busy / 3600, 3)}
        for owner, (count, held, busy) in sorted(totals.items())
    ]
