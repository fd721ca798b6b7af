"""The rules for one volume."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from .._model.entries import VolumeEntry
from .._model.errors import LabError
from .._model.host import Findings, Host
from .._model.records import ContainerRecord, VolumeRecord
from .._model.sizes import show_limit
from .._model.spec import VolumeSpec, changed_options
from . import guards
from .steps import VolumeStep


def plan_volume(entry: VolumeEntry, record: VolumeRecord | None, host: Host, findings: Findings) -> VolumeStep:
    if record and entry.name not in host.stored_volumes:
        raise LabError(
            f"The volume {entry.name} is LOST: its directory is no longer on {host.name}. Check that Docker's root is "
            "mounted. To start again with an empty volume, apply state: absent once."
        )
    if host.docker_volumes.get(entry.name) is False:
        raise LabError(
            f"{host.name} has a Docker volume named {entry.name} that gpu_volume did not make. Choose another name."
        )
    spec = replace(record.spec if record and not entry.complete else VolumeSpec(), **entry.options)
    usage, fault = findings.volumes.get(entry.name), findings.volume_quota_fault
    warnings = tuple(guards.check_size(f"the volume {entry.name}", spec.size, spec.quota, usage, fault))
    if not record:
        return VolumeStep(entry.name, None, VolumeRecord(entry.name, spec), ("created",), warnings)
    changes = changed_options(record.spec, spec)
    changes += tuple(f"repaired: {drift}" for drift in volume_drift(record, host, findings))
    after = replace(record, spec=spec, version=record.version + (spec.size != record.spec.size))
    return VolumeStep(entry.name, record, after, changes, warnings)


def plan_volume_removal(name: str, record: VolumeRecord | None, users: Collection[str]) -> VolumeStep:
    if record and users:
        raise LabError(
            f"The volume {name} cannot be deleted while {', '.join(sorted(users))} mounts it. "
            "Take it out of their volumes first."
        )
    return VolumeStep(name, record, None, ("removed",) if record else ())


def users_of(name: str, records: Collection[ContainerRecord], host: Host, leaving: Collection[str] = ()) -> set[str]:
    """Containers that mount a volume, given the records and the Docker IDs that will be gone."""
    users = {record.name for record in records if name in record.spec.volume_names}
    current = {record.docker_id for record in records if record.current} - {
        kept.docker_id for record in records for kept in record.kept
    }
    return users | {
        container.name
        for container in host.containers.values()
        if container.id not in current
        and container.id not in leaving
        and any(mount.source == name for mount in container.volumes)
    }


def volume_drift(record: VolumeRecord, host: Host, findings: Findings) -> list[str]:
    if record.name not in host.stored_volumes:
        return ["its directory is gone"]
    usage = findings.volumes.get(record.name)
    drift = [] if record.name in host.docker_volumes else ["Docker does not know it"]
    if usage and not usage.is_limited_to(record.spec.size):
        drift.append(f"its limit is {show_limit(usage.limit)}")
    return drift
