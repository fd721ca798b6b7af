"""Containers, volumes and cards as plain data, in the shape that the modules return."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from .._model.host import Card, Findings
from .._model.ports import SSH, host_socket
from .._model.records import ContainerRecord, Event, VolumeRecord, gpu_claim
from .._model.spec import ABSENT, PRESENT, STOPPED, shown
from .._plan.drift import drift_of
from .._plan.holdings import Holdings
from .._plan.volumes import users_of, volume_drift
from .._system.logins import Login
from .._system.storage import Snapshot
from .._system.trees import space_used
from .fabric_views import container_vfs, fabric_view
from .inquiry import disk_usage, login_is_stale, volume_usage
from .run import Run


def container_view(run: Run, name: str, record: ContainerRecord | None) -> dict[str, Any]:
    if not record:
        return {"name": name, "state": ABSENT, "gpus": [], "ports": {}}
    version, spec = record.version, record.spec
    cards = {uuid: run.host.gpus.card(uuid) for uuid in (() if record.state == STOPPED else version.gpus)}
    gpus = [
        {"uuid": uuid, "index": card.index if card else None, "model": card.model if card else None}
        for uuid, card in sorted(cards.items(), key=lambda item: item[1].index if item[1] else -1)
    ]
    ssh = None
    if spec.login and SSH in version.ports:
        host_key = Login(record.uid).host_key if record.uid else None
        ssh = {"host": run.config.address, "port": version.ports[SSH], "user": "root", "host_key": host_key}
    return {
        "name": name,
        "docker_name": record.docker_name,
        "version": version.number,
        "state": record.state,
        "owner": spec.owner or None,
        "image": spec.image,
        "gpus": gpus,
        "vfs": container_vfs(() if record.state == STOPPED else version.vfs, run.host.fabric),
        "ports": dict(version.ports),
        "volumes": list(spec.volumes),
        "cpus": spec.cpus or None,
        "memory": spec.memory or None,
        "disk_size": spec.disk_size or None,
        "disk_enforced": bool(spec.disk_size and not run.disk_quotas.fault),
        "kept_versions": [kept.number for kept in record.kept],
        "ssh": ssh,
        "expires": spec.expires or None,
        "idle_timeout": spec.idle_timeout or None,
        "reclaimed": asdict(version.reclaim) if version.reclaim else None,
    }


def container_dossier(run: Run, record: ContainerRecord) -> dict[str, Any]:
    container = run.host.containers.get(record.docker_id)
    reachable = container and run.engine.has_layers
    usage = disk_usage(run, container) if container and reachable else None
    used = usage.used if usage else space_used(run.layer(container).upper) if container and reachable else None
    findings = Findings(
        disks={record.name: usage} if usage else {},
        stale_logins=frozenset([record.name] if login_is_stale(run, record) else []),
    )
    unfinished = ["a change is under way, or was interrupted"] if record.pending or record.interlude else []
    return {
        **container_view(run, record.name, record),
        "spec": shown(record.spec),
        "live_state": container.state if container else "lost",
        "disk_used": used,
        "drift": unfinished or drift_of(record, run.host, findings),
        "snapshots": [snapshot_view(record.name, item) for item in run.storage.snapshots(record.uid).values()],
        "history": _history(run.store.container_history(record)),
    }


def snapshot_view(container: str, snapshot: Snapshot) -> dict[str, Any]:
    fields = {name: getattr(snapshot, name) for name in ("name", "time", "version", "image", "size")}
    return {"container": container, **fields}


def volume_view(run: Run, name: str, record: VolumeRecord | None, measure: bool) -> dict[str, Any]:
    """Without quotas, `used` means reading the whole tree, which is done only if `measure` is set."""
    if not record:
        return {"name": name, "state": ABSENT}
    data = run.storage.volume_data(name)
    usage = run.volume_quotas.usage(data) if data.is_dir() else None
    return {
        "name": name,
        "state": PRESENT,
        "version": record.version,
        "owner": record.spec.owner or None,
        "size": record.spec.size or None,
        "used": usage.used if usage else 0 if not data.is_dir() else space_used(data) if measure else None,
        "enforced": bool(record.spec.size and not run.volume_quotas.fault),
        "path": str(data),
    }


def volume_dossier(run: Run, record: VolumeRecord) -> dict[str, Any]:
    usage = volume_usage(run, record.name)
    return {
        **volume_view(run, record.name, record, measure=True),
        "spec": shown(record.spec),
        "containers": sorted(users_of(record.name, run.ledger.containers.values(), run.host)),
        "drift": volume_drift(record, run.host, Findings(volumes={record.name: usage} if usage else {})),
        "history": _history(run.store.volume_history(record.name)),
    }


def host_view(run: Run) -> dict[str, Any]:
    holdings = Holdings.of(run.ledger, run.host)
    ours = {
        host_socket(inside, number): (record.name, inside)
        for record in run.ledger.containers.values()
        for inside, number in record.version.ports.items()
    }
    sockets = ours.keys() | {claim.removeprefix("port/") for claim in holdings.outsiders if claim.startswith("port/")}
    ports = [
        {
            "port": int(socket.partition("/")[0]),
            "protocol": socket.partition("/")[2],
            "container": ours[socket][0] if socket in ours else None,
            "container_port": ours[socket][1] if socket in ours else None,
        }
        for socket in sockets
    ]
    return {
        "driver_version": run.host.gpus.driver_version,
        "driver_error": run.host.gpus.fault or None,
        "gpus": [_card_view(run, card, holdings) for card in run.host.gpus.cards],
        "ports": sorted(ports, key=lambda port: (port["port"], port["protocol"])),
        **fabric_view(run.host.fabric, holdings),
    }


def _card_view(run: Run, card: Card, holdings: Holdings) -> dict[str, Any]:
    claim = gpu_claim(card.uuid)
    names = {record.docker_id: record.name for record in run.ledger.containers.values() if record.docker_id}
    processes = [
        {"pid": process.pid, "name": process.name, "memory": process.memory, "container": names.get(process.docker_id)}
        for process in card.processes or ()
    ]
    return {
        **{name: value for name, value in asdict(card).items() if name != "minor"},
        "fault": card.fault or None,
        "healthy": not card.fault,
        "processes": None if card.processes is None else processes,
        "container": holdings.holders.get(claim),
        "foreign_users": [user.name for user in holdings.outsiders.get(claim, ())],
        "free": card.usable and not holdings.taken_by(claim, ""),
    }


def _history(events: list[Event]) -> list[dict[str, Any]]:
    return [{**asdict(event), "changes": list(event.changes)} for event in events]
