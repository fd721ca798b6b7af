"""Taking and deleting snapshots of a system disk."""

from __future__ import annotations

from pathlib import Path

from .._model.errors import LabError
from .._model.records import ContainerRecord
from .._plan.guards import check_storage
from .._system import progress
from .._system.files import remove_tree
from .._system.leftovers import scrub
from .._system.mirror import Mirror, sync_file_system
from .._system.storage import Snapshot
from .._system.store import now
from .._system.trees import space_used
from .power import frozen
from .run import Run


def take_snapshot(run: Run, record: ContainerRecord, name: str) -> Snapshot:
    check_storage(record.name, run.host)
    upper = run.layer(run.container_of(record)).upper
    version = record.version
    if not run.writes:
        return Snapshot(name, now(), version.number, version.spec.image, version.image_id, space_used(upper))
    draft = run.storage.scratch()
    try:
        tree = draft / "tree"
        tree.mkdir()
        mirror = start_copy(record, upper, tree)
        with frozen(run, record):
            mirror.catch_up()
        scrub(tree)
        snapshot = Snapshot(name, now(), version.number, version.spec.image, version.image_id, space_used(tree))
        run.storage.describe_snapshot(draft, snapshot)
        sync_file_system(draft)
        run.storage.publish(draft, run.storage.snapshots_home(record.uid) / name)
    except OSError as error:
        raise LabError(f"The snapshot {name} of {record.name} was not taken: {error}. Nothing was changed.") from error
    finally:
        remove_tree(draft)
    run.store.save_container(record, "snapshot taken", (name,))
    return snapshot


def start_copy(record: ContainerRecord, upper: Path, target: Path) -> Mirror:
    """Copy while the container runs. The caller then freezes it only to catch up."""
    progress.report(f"{record.name}: copying its disk")
    mirror = Mirror(upper, target)
    mirror.copy_ahead()
    return mirror


def delete_snapshot(run: Run, record: ContainerRecord, name: str) -> None:
    if run.writes:
        run.storage.discard(run.storage.snapshots_home(record.uid) / name)
        run.store.save_container(record, "snapshot deleted", (name,))
