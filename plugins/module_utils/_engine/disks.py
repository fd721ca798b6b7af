"""The size limit of a system disk."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .._model.host import DockerContainer
from .._system.quotas import tag_tree
from .run import Run

_ROOM_TO_START = 1 << 20


def is_enrolled(run: Run, container: DockerContainer) -> bool:
    return bool(run.disk_quotas.fault or run.disk_quotas.project(run.layer(container).upper))


def limit_disk(run: Run, container: DockerContainer, size: int, fresh: bool = False) -> None:
    """One quota call, once the disk is a project. A fresh disk becomes one at once, while that costs nothing.

    A disk that is no project yet must not be written to during this.
    """
    quotas = run.disk_quotas
    if quotas.fault:
        return
    layer = run.layer(container)
    project = quotas.project(layer.upper)
    if not project and not (size or fresh):
        return
    project = project or quotas.enrol(layer.upper)
    # The overlay prepares files in its work directory and renames them, which XFS allows only within one project.
    tag_tree(layer.work, project)
    quotas.set_limit(project, size)


@contextmanager
def room_to_start(run: Run, container: DockerContainer) -> Iterator[None]:
    """A start makes a few directories and mount points, so a disk that is at its limit is lent room for them.

    If the run is killed meanwhile, the next one sees that the limit differs from the record, and sets it again.
    """
    quotas, upper = run.disk_quotas, run.layer(container).upper
    usage = quotas.usage(upper)
    if not usage or not usage.limit or usage.used + _ROOM_TO_START <= usage.limit:
        yield
        return
    quotas.set_limit(quotas.project(upper), usage.used + _ROOM_TO_START)
    try:
        yield
    finally:
        quotas.set_limit(quotas.project(upper), usage.limit)
