"""The size limit of a system disk."""

from __future__ import annotations

from .._model.host import DockerContainer
from .._system.quotas import tag_tree
from .run import Run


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
