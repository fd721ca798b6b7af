"""What the NVIDIA hook leaves in a container's disk: empty files that it mounted the driver over, and links to them.

Without the mounts, or under another driver version, these break CUDA. Only the directories that the hook writes to
are read, so the time does not grow with the disk.
"""

from __future__ import annotations

import os
import re
import stat
from pathlib import Path

from .trees import opened_below

_LIBRARIES = (
    *("usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu", "usr/lib/i386-linux-gnu"),
    *("usr/lib64", "usr/lib32", "usr/lib", "lib/x86_64-linux-gnu", "lib64", "lib"),
)
_DIRECTORIES = (*_LIBRARIES, *(f"{directory}/vdpau" for directory in _LIBRARIES[:4]), "usr/bin", "bin")
_DRIVER_FILE = re.compile(
    r"(libnvidia-[\w-]+|libcuda|libcudadebugger|libnvcuvid|libnvoptix|lib\w+_nvidia|libGLX_indirect)\.so[\d.]*"
    r"|nvidia-(smi|debugdump|persistenced|cuda-mps-control|cuda-mps-server|imex|imex-ctl)|nv-fabricmanager"
)


def scrub(upper: Path) -> None:
    """Only for a disk that is not mounted. A file with content is the user's, and so is a link that leads to one."""
    for relative in _DIRECTORIES:
        with opened_below(upper, relative) as directory:
            if directory is None:
                continue
            before = os.fstat(directory)
            names = [name for name in os.listdir(directory) if _DRIVER_FILE.fullmatch(name)]
            depths = {name: _links_to_empty_file(name, directory) for name in names}
            # The longest chain goes first, so that a run that is killed here leaves what the next can recognise.
            doomed = sorted((name for name in names if depths[name] >= 0), key=lambda name: -depths[name])
            for name in doomed:
                os.unlink(name, dir_fd=directory)
            if doomed:
                os.utime(directory, ns=(before.st_atime_ns, before.st_mtime_ns))


def is_transient(path: str, status: os.stat_result) -> bool:
    """Whether a start of the container may make or rewrite this, with the user doing nothing."""
    directory, separator, name = path.rpartition("/")
    if path in ("etc/ld.so.cache", "var/cache/ldconfig/aux-cache") or re.match(r"etc/ld\.so\.conf\.d/.*nvcr-", path):
        return True
    if stat.S_ISDIR(status.st_mode):
        return path in ("usr", *_DIRECTORIES)
    hollow = stat.S_ISLNK(status.st_mode) or (stat.S_ISREG(status.st_mode) and not status.st_size)
    return hollow and directory in _DIRECTORIES and bool(_DRIVER_FILE.fullmatch(name))


def _links_to_empty_file(name: str, directory: int) -> int:
    """How many links lie between this name and an empty driver file beside it, or -1 if it leads elsewhere."""
    for depth in range(8):
        try:
            status = os.stat(name, dir_fd=directory, follow_symlinks=False)
        except FileNotFoundError:
            break
        if not stat.S_ISLNK(status.st_mode):
            return depth if stat.S_ISREG(status.st_mode) and not status.st_size else -1
        name = os.readlink(name, dir_fd=directory)
        if not _DRIVER_FILE.fullmatch(name):
            break
    return -1
