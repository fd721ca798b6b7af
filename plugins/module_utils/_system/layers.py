"""A container's system disk: the upper directory of its overlay mount."""

from __future__ import annotations

import ctypes
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .._model.errors import LabError
from .._model.host import DockerContainer, Engine
from .files import fsync_directory

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_CONTAINERD_SOCKETS = ("/run/docker/containerd/containerd.sock", "/run/containerd/containerd.sock")


@dataclass(frozen=True)
class Layer:
    upper: Path

    @property
    def work(self) -> Path:
        return self.upper.with_name("work")

    @property
    def inode(self) -> int:
        return self.upper.lstat().st_ino


def layer_of(container: DockerContainer, engine: Engine) -> Layer:
    upper = container.upper_directory
    if engine.storage == "containerd":
        mounts = _ctr(engine, "snapshots", "--snapshotter", "overlayfs", "mounts", "/", container.id)
        found = re.search(r"upperdir=([^,\n]+)", mounts)
        upper = found[1] if found else ""
    if not upper.startswith("/") or not os.path.isdir(upper):
        raise LabError(f"The disk of {container.name} is not where Docker says ({upper!r}). Check Docker's root.")
    return Layer(Path(upper))


def layers_root(engine: Engine) -> Path:
    """A directory on the file system that holds the system disks."""
    if engine.storage != "containerd":
        return Path(engine.root)
    found = re.search(r"^\s*root\s+(/.*?)\s*$", _ctr(engine, "plugins", "ls", "-d", "id==overlayfs"), re.MULTILINE)
    return Path(found[1] if found else "/var/lib/containerd")


def exchange(first: Path, second: Path) -> None:
    """Swap two directories in one step, and make that survive a power cut."""
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(first), None, str(second))
    fsync_directory(first.parent)
    fsync_directory(second.parent)


def is_mounted(layer: Layer) -> bool:
    """A docker cp, or a start by hand, mounts a disk. Swapping it then would split the user's writes."""
    tail = re.escape(f"{layer.upper.parent.name}/{layer.upper.name}")  # With many layers, Docker uses relative paths.
    return bool(re.search(rf"upperdir=([^,]*/)?{tail},", Path("/proc/self/mountinfo").read_text(errors="replace")))


def _ctr(engine: Engine, *arguments: str) -> str:
    program = shutil.which("ctr", path=f"{os.environ.get('PATH', '')}:/usr/local/bin:/usr/bin")
    address = engine.containerd_address or next(filter(os.path.exists, _CONTAINERD_SOCKETS), "")
    if not program or not address:
        raise LabError("Docker uses the containerd image store, but ctr or its socket is missing. Install containerd.")
    try:
        return subprocess.run(
            [program, "--address", address, "--namespace", "moby", *arguments],
            capture_output=True,
            check=True,
            text=True,
            timeout=60,
        ).stdout
    except subprocess.SubprocessError as error:
        raise LabError(f"containerd could not tell where a disk is: {getattr(error, 'stderr', '') or error}") from error
