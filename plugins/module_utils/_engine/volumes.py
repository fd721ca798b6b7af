"""Applying one step to a volume."""

from __future__ import annotations

from dataclasses import replace

from .._model.errors import LabError, Unavailable
from .._model.records import VolumeRecord
from .._plan.steps import VolumeStep
from .run import Run


def apply_volume(run: Run, step: VolumeStep) -> None:
    if not step.after:
        remove_volume(run, run.ledger.volumes[step.name])
        return
    record = replace(step.after, events=step.after.events + 1)
    data = run.storage.volume_data(step.name)
    if not step.before and data.exists():
        raise LabError(f"{data} exists, but volume.json beside it is gone. Move the directory away, and run again.")
    run.storage.write_volume(record)
    quotas = run.volume_quotas
    project = quotas.project(data)
    if not quotas.fault and (project or record.spec.size or not step.before):
        quotas.set_limit(project or quotas.enrol(data), record.spec.size)
    if step.name not in run.host.docker_volumes:
        run.docker.create_volume(step.name, data)
    resized = step.before and step.before.version != record.version
    run.store.save_volume(record, "resized" if resized else "updated" if step.before else "created", step.changes)


def remove_volume(run: Run, record: VolumeRecord) -> None:
    """Docker refuses while any container mounts it, so Docker is asked before a file is touched."""
    run.store.save_volume(replace(record, removing=True))
    try:
        if run.host.docker_volumes.get(record.name):
            run.docker.remove_volume(record.name)
    except Unavailable:
        raise
    except LabError:
        run.store.save_volume(replace(record, removing=False))
        raise
    run.storage.discard(run.storage.volume_data(record.name).parent)
    run.store.delete_volume(record.name)
