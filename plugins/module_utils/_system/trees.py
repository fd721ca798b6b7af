"""Reading a tree that a user controls, as root. Every step goes from a directory descriptor and follows no link."""

from __future__ import annotations

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# What a running container can cause by replacing a name between two of our calls.
MOVED = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL)


@contextmanager
def opened(name: str | Path, flags: int, parent: int | None = None, mode: int = 0o600) -> Iterator[int]:
    descriptor = os.open(name, flags, mode, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def opened_file(name: str, parent: int) -> Iterator[int]:
    """Opens only a regular file, even if the name has just become a device or a pipe."""
    with opened(name, os.O_PATH | os.O_NOFOLLOW, parent) as handle:
        if not stat.S_ISREG(os.fstat(handle).st_mode):
            raise FileNotFoundError(errno.ENOENT, "no longer a regular file", name)
        with opened(f"/proc/self/fd/{handle}", os.O_RDONLY | os.O_NOATIME) as descriptor:
            yield descriptor


@contextmanager
def opened_below(root: Path, relative: str) -> Iterator[int | None]:
    """A directory in the tree, or None if it or a parent is missing, a link or a file."""
    descriptor: int | None = os.open(root, DIRECTORY)
    try:
        for part in filter(None, relative.split("/")):
            if descriptor is not None:
                parent, descriptor = descriptor, None
                with tolerating_moves():
                    descriptor = os.open(part, DIRECTORY, dir_fd=parent)
                os.close(parent)
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


@contextmanager
def tolerating_moves() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in MOVED:
            raise


def walk(root: Path) -> Iterator[tuple[str, int, str, os.stat_result]]:
    """(path, parent descriptor, name, status) of everything below root, in a fixed order, children first."""
    with opened(root, DIRECTORY) as descriptor:
        try:
            yield from _walk(descriptor, "")
        except RecursionError:
            raise OSError(errno.ENAMETOOLONG, "directories are nested too deeply to read", str(root)) from None


def _walk(directory: int, prefix: str) -> Iterator[tuple[str, int, str, os.stat_result]]:
    for name in sorted(os.listdir(directory)):
        with tolerating_moves():
            status = os.stat(name, dir_fd=directory, follow_symlinks=False)
            if stat.S_ISDIR(status.st_mode):
                with opened(name, DIRECTORY, directory) as child:
                    yield from _walk(child, f"{prefix}{name}/")
            yield prefix + name, directory, name, status


def holds_data(root: Path) -> bool:
    return any(stat.S_ISREG(status.st_mode) and status.st_size for *where, status in walk(root))


def space_used(root: Path) -> int:
    """As du counts it."""
    return sum({status.st_ino: status.st_blocks * 512 for *where, status in walk(root)}.values())


def fingerprint(root: Path, ignored: Callable[[str, os.stat_result], bool]) -> str:
    """Changes whenever a file does. A file's change time cannot be set, so no content needs to be read."""
    digest = hashlib.sha256()
    for path, _parent, _name, status in walk(root):
        if not ignored(path, status):
            written = () if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_ctime_ns)
            digest.update(repr((path, status.st_mode, status.st_uid, status.st_gid, written)).encode())
    return digest.hexdigest()
