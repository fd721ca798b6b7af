"""Restoring a snapshot: the tree is built whole beside the disk, and then the two are swapped in one step."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from .._model.errors import LabError, Unavailable
from .._model.host import DockerContainer
from .._model.records import ContainerRecord, Interlude
from .._system import progress
from .._system.files import remove_tree
from .._system.layers import exchange
from .._system.leftovers import is_transient
from .._system.mirror import Mirror, sync_file_system
from .._system.quotas import allow_renames_into
from .._system.storage import Snapshot
from .._system.trees import fingerprint
from .disks import limit_disk
from .power import bring_to, take_disk
from .run import Run


def is_restored(run: Run, container: DockerContainer, snapshot: Snapshot) -> bool:
    return bool(snapshot.restored_as) and snapshot.restored_as == fingerprint(run.layer(container).upper, is_transient)


def restore_in_place(run: Run, record: ContainerRecord, container: DockerContainer, snapshot: Snapshot) -> None:
    progress.report(f"{record.name}: restoring {snapshot.name}")
    interlude = Interlude(record.state)  # One that is down because of its files, or of an earlier try, is started.
    record = run.store.save_container(replace(record, interlude=interlude))
    staging, tree = _staging(run, container), run.storage.snapshot_tree(record.uid, snapshot.name)
    try:
        allow_renames_into(staging.parent)
        remove_tree(staging)
        staging.mkdir()
        if not run.disk_quotas.fault:
            run.disk_quotas.enrol(staging)  # Links join a project only by being made in it.
        Mirror(tree, staging).catch_up()
        run.storage.describe_snapshot(tree.parent, replace(snapshot, restored_as=fingerprint(staging, is_transient)))
        sync_file_system(staging)
        interlude = Interlude(record.state, snapshot.name, staging.lstat().st_ino)
        record = run.store.save_container(replace(record, interlude=interlude))
        take_disk(run, container.id)
        exchange(staging, run.layer(container).upper)
    except Unavailable:
        raise
    except (LabError, OSError) as error:
        end_interlude(run, record, interlude)
        raise LabError(
            f"{snapshot.name} was not restored: {error}. {record.name} has the files that it had."
        ) from error
    end_interlude(run, record, interlude)


def end_interlude(run: Run, record: ContainerRecord, interlude: Interlude) -> None:
    """Return a container to its state with whichever tree it has now, and delete the other one."""
    container = run.container_of(record)
    layer, staging = run.layer(container), _staging(run, container)
    restored = bool(interlude.restoring) and layer.inode == interlude.inode
    try:
        limit_disk(run, container, record.spec.disk_size)
        bring_to(run, container.id, interlude.state)
    except Unavailable:
        raise
    except LabError as error:
        if not restored:
            remove_tree(staging)
            run.store.save_container(replace(record, interlude=None))
            raise
        take_disk(run, container.id)
        exchange(staging, layer.upper)
        try:
            end_interlude(run, record, interlude)
        except Unavailable:
            raise
        except LabError as again:
            raise LabError(
                f"{interlude.restoring} was not restored. {record.name} has the files that it had, but starts with "
                f"neither: {again} Put that right, or apply state: stopped and restore it then."
            ) from again
        raise LabError(
            f"{record.name} does not start from {interlude.restoring}, and has its files back: {error}"
        ) from error
    if restored:  # From here on, the earlier tree is not whole, and must never be swapped back.
        record = replace(record, interlude=Interlude(interlude.state), sshd_ready=False)
        record = run.store.save_container(record, "snapshot restored", (interlude.restoring,))
    remove_tree(staging)
    run.store.save_container(replace(record, interlude=None))


def _staging(run: Run, container: DockerContainer) -> Path:
    return run.layer(container).upper.with_name("gpulab-restore")
