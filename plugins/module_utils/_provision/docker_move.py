"""Taking Docker's and containerd's data to the XFS. The original is never changed or removed."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .._model.errors import LabError
from .._model.sizes import show_size
from .._system.files import fsync_directory
from . import dockerd, paths, systemd, tree_copy
from .docker_plan import DockerPlan, Move
from .dockerd import Daemon
from .report import Report


def check_room(plan: DockerPlan, report: Report) -> None:
    free = plan.storage.free if plan.storage else None
    needed = sum(tree_copy.disk_usage(move.source.path) for move in plan.moves if move.copy)
    reusable = sum(tree_copy.disk_usage(tree_copy.staging_path(move.target)) for move in plan.moves if move.copy)
    if free is not None and needed * 1.1 > free + reusable:
        report.refuse(
            f"Docker's data takes {show_size(needed)}, and the XFS has room for {show_size(free)}, of which a "
            "tenth should stay free. Raise docker_xfs_image_size, name a larger disk, or remove unused images."
        )


@contextmanager
def moved(daemon: Daemon, plan: DockerPlan, report: Report) -> Iterator[None]:
    """Stop Docker and put verified copies in place. If the block fails, the originals are in use again."""
    units = [dockerd.SERVICE, *([dockerd.CONTAINERD] if plan.containerd_move else [])]
    copies = [move for move in plan.moves if move.copy]
    with ExitStack() as undo:
        dockerd.stop(daemon)
        systemd.stop(*units[1:])
        with systemd.held(*units):
            _copy(copies)
            kept = [_retire(move, undo) for move in copies if move.source.holds_data]
        undo.callback(systemd.stop, "docker.socket", *units)
        yield
        undo.pop_all()
    for original in kept:
        report.warn(f"The original is kept in {original}. Remove it when you have checked your containers.")


def _copy(moves: Sequence[Move]) -> None:
    try:
        for move in moves:
            tree_copy.stage(move.source.path, move.target)
    except (LabError, OSError):
        for move in moves:
            tree_copy.discard_staged(move.target)
        raise
    for move in moves:
        os.rename(tree_copy.staging_path(move.target), move.target)
        fsync_directory(Path(move.target).parent)


def _retire(move: Move, undo: ExitStack) -> str:
    """Volumes and bind mounts store absolute paths into the old root, so that path must lead to the copy."""
    source = move.source.path
    if os.path.ismount(source) or move.source.mount.point == source:
        return source
    original = paths.unused_name(f"{source}.before-move")
    os.rename(source, original)
    undo.callback(os.rename, original, source)
    os.symlink(move.target, source)
    undo.callback(os.unlink, source)
    fsync_directory(Path(source).parent)
    return original
