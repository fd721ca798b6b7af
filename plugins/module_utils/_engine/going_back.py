"""Back to an earlier version's spec, or to a snapshot's files."""

from __future__ import annotations

from dataclasses import replace

from .._model.entries import ContainerEntry, Rollback
from .._model.errors import LabError
from .._model.host import Usage
from .._model.records import ContainerRecord, Version
from .._model.roster import Roster
from .._model.spec import ENFORCE, STARTED, STOPPED
from .._plan import guards
from .._system.storage import Snapshot
from .._system.trees import space_used
from .applying import Report, apply_roster
from .containers import set_up_sshd
from .restoring import is_restored, restore_in_place
from .run import Run

# Keys, the owner and what protects the disk stay as they are today: a rollback must not bring back a revoked key.
_ROLLED_BACK = (
    *("image", "command", "env", "secret_env", "gpus", "gpu_model", "gpu_ids", "rdma"),
    *("volumes", "ports", "cpus", "memory", "shm_size"),
)


def roll_back(run: Run, request: ContainerEntry, number: int | None, files: bool) -> Report:
    record = run.existing(request.name)
    earlier = _earlier_version(run, record, number)
    kept = next((run.docker.find(kept.docker_id) for kept in record.kept if kept.number == earlier.number), None)
    if files and not kept:
        numbers = ", ".join(str(kept.number) for kept in record.kept) or "none"
        raise LabError(
            f"The files of version {earlier.number} of {record.name} were not kept (kept: {numbers}). "
            "Roll back without files, or restore a snapshot. keep_versions keeps them from now on."
        )
    if files and kept:
        _check_fits(run, record, space_used(run.layer(kept).upper))
    holder = kept or run.container_of(record)
    secrets = holder.secrets(earlier.spec.secret_env)
    run.warn(
        *(
            f"The secret {name} is no longer known, and was left out."
            for name in earlier.spec.secret_env
            if name not in secrets
        )
    )
    entry = replace(
        request,
        options={name: getattr(earlier.spec, name) for name in _ROLLED_BACK},
        secrets=secrets,
        state=record.state,
        rollback=Rollback(earlier.number, earlier.image_id, str(run.layer(kept).upper) if files and kept else ""),
    )
    as_it_is = (replace(record.spec, **entry.options), earlier.image_id) == (record.spec, record.version.image_id)
    if as_it_is and not files:
        entry = replace(entry, rollback=None)
    report = apply_roster(run, Roster((entry,)))
    if entry.rollback and not report.failures:
        run.warn(
            f"{record.name} was rolled back, but the inventory still declares what it did before. "
            "Change its entry too, or the next apply changes it again."
        )
    return report


def restore_snapshot(run: Run, record: ContainerRecord, snapshot: Snapshot, interrupt_jobs: bool) -> bool:
    """Returns whether anything changes."""
    container = run.docker.find(record.docker_id)
    if container and is_restored(run, container, snapshot):
        return False
    _check_fits(run, record, snapshot.size)
    if container and snapshot.image_id == record.version.image_id:
        guards.check_room(record.name, run.host)
        guards.check_fabric(record.name, () if record.state == STOPPED else record.version.vfs, run.host)
        if not interrupt_jobs:
            guards.check_idle(record.name, container, run.host)
        if run.writes:
            restore_in_place(run, record, container, snapshot)
            if record.spec.login and record.state == STARTED:
                set_up_sshd(run, run.existing(record.name))
        return True
    # The files belong on top of another image, or the container is gone: either takes a new version.
    entry = ContainerEntry(
        record.name,
        {"image": snapshot.image},
        state=record.state if container else STARTED,
        interrupt_jobs=interrupt_jobs,
        rollback=Rollback(
            snapshot.version, snapshot.image_id, str(run.storage.snapshot_tree(record.uid, snapshot.name))
        ),
    )
    for failure in apply_roster(run, Roster((entry,))).failures:
        raise LabError(failure.message)
    return True


def _check_fits(run: Run, record: ContainerRecord, size: int) -> None:
    if not run.disk_quotas.fault:
        guards.check_size(f"The restored disk of {record.name}", record.spec.disk_size, ENFORCE, Usage(size), "")


def _earlier_version(run: Run, record: ContainerRecord, number: int | None) -> Version:
    versions = run.store.versions(record)
    for kept in record.kept:
        container = run.host.containers.get(kept.docker_id)
        if container and container.label:
            versions.setdefault(kept.number, container.label.intent.target)
    wanted = record.version.number - 1 if number is None else number
    if wanted not in versions:
        known = ", ".join(map(str, sorted(versions))) or "none"
        asked = "earlier version" if number is None else f"version {number}"
        raise LabError(f"{record.name} has no {asked} on record. Its recorded versions are: {known}.")
    return versions[wanted]
