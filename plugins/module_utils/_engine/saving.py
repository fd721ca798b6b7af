"""Saving a container as an image.

Committing the container itself would put its secrets, its cards and our label into the image's configuration. So its
files are copied into a scratch container of the same image, cleaned there, and that one is committed.
"""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from .._model.errors import LabError
from .._model.records import ContainerRecord
from .._plan.guards import check_storage
from .._system import progress
from .._system.leftovers import is_transient, scrub
from .._system.trees import fingerprint, opened_below
from .power import frozen
from .run import Run
from .snapshots import start_copy

SCRATCH_CONTAINER = "gpulab.scratch"

_FILES_LABEL = "gpulab.files"


@dataclass(frozen=True)
class Saved:
    name: str
    id: str | None  # None in check mode, if it would be made.
    changed: bool


def save_image(run: Run, record: ContainerRecord, name: str, force: bool) -> Saved:
    check_storage(record.name, run.host)
    upper = run.layer(run.container_of(record)).upper
    existing = run.docker.image(name)
    if existing and existing.labels.get(_FILES_LABEL) == _digest(record, upper):
        return Saved(name, existing.id, changed=False)
    if existing and not force:
        raise LabError(
            f"The image {name} exists, with other files. Choose another tag, or set force: true to replace it."
        )
    if not run.writes:
        return Saved(name, None, changed=True)
    base = run.docker.image(record.version.image_id)
    command = {} if base and (base.command or base.entrypoint) else {"Cmd": ["/bin/sh"]}
    scratch = run.docker.create(SCRATCH_CONTAINER, {"Image": record.version.image_id, **command})
    try:
        copy = run.layer(scratch).upper
        mirror = start_copy(record, upper, copy)
        with frozen(run, record):
            mirror.catch_up()
            digest = _digest(record, upper)
        scrub(copy)
        _remove_host_keys(copy)
        progress.report(f"{record.name}: saving {name}")
        image_id = run.docker.commit(scratch, name, {_FILES_LABEL: digest})
    finally:
        run.docker.remove(scratch.id, with_anonymous_volumes=True)
    run.store.save_container(record, "image saved", (name,))
    return Saved(name, image_id, changed=True)


def _digest(record: ContainerRecord, upper: Path) -> str:
    return hashlib.sha256(f"{record.version.image_id} {fingerprint(upper, is_transient)}".encode()).hexdigest()


def _remove_host_keys(upper: Path) -> None:
    """Those that installing sshd made. Ours are never in the disk."""
    with opened_below(upper, "etc/ssh") as directory:
        for entry in list(os.scandir(directory)) if directory is not None else ():
            if entry.name.startswith("ssh_host_") and entry.is_file(follow_symlinks=False):
                os.unlink(entry.name, dir_fd=directory)
