"""An exact copy of a system disk, by reflink where the file system has it.

A mirror is brought up to date in passes. The first runs while the container does. The last runs while it is frozen
or stopped, and copies only what changed, so the user waits for a scan and not for a copy.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import shutil
import stat
import time
from contextlib import nullcontext
from pathlib import Path

from .trees import DIRECTORY, opened, opened_file, tolerating_moves

_FICLONE = 0x40049409
_NO_REFLINK = (errno.EOPNOTSUPP, errno.EXDEV, errno.EINVAL, errno.ENOTTY)
_RESERVE = 64 << 20  # Left free, since everyone's containers share the file system.
_CLOCK_SLACK_NS = 50_000_000  # File times come from a coarse clock.


class Mirror:
    def __init__(self, source: Path, target: Path) -> None:
        """The target must exist, and be out of every user's reach. What it holds is replaced."""
        self._source, self._target = source, target
        self._copied: dict[str, tuple[int, int]] = {}  # Path to the inode and change time that were copied.
        self._first_names: dict[int, str] = {}
        self._settled_before = 0
        self._live = False
        self._root = -1

    def copy_ahead(self) -> None:
        # Writes through a memory map show in a file's change time only once its pages have been written out.
        self._settled_before = time.time_ns() - _CLOCK_SLACK_NS
        sync_file_system(self._source)
        self._pass(live=True)

    def catch_up(self) -> None:
        """Nothing may write to the source during this. Call sync_file_system before relying on the copy."""
        self._pass(live=False)

    def _pass(self, live: bool) -> None:
        self._live, self._first_names = live, {}
        with opened(self._source, DIRECTORY) as source, opened(self._target, DIRECTORY) as target:
            self._root = target
            try:
                self._directory(source, target, "")
            except RecursionError:
                raise OSError(errno.ENAMETOOLONG, "directories are nested too deeply to copy") from None

    def _directory(self, source: int, target: int, prefix: str) -> None:
        status = os.fstat(source)
        names, present = os.listdir(source), set(os.listdir(target))
        touched = False
        for name in present.difference(names):
            _remove(name, target)
            touched = True
        for name in names:
            with tolerating_moves() if self._live else nullcontext():
                touched |= self._entry(source, target, prefix + name, name, name in present)
        if touched or not self._is_current(prefix, status):
            _copy_metadata(f"/proc/self/fd/{source}/.", f"/proc/self/fd/{target}/.", status)
            self._remember(prefix, status)

    def _entry(self, source: int, target: int, path: str, name: str, present: bool) -> bool:
        """Returns whether the target directory was changed."""
        status = os.stat(name, dir_fd=source, follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            fresh = not present or not stat.S_ISDIR(os.stat(name, dir_fd=target, follow_symlinks=False).st_mode)
            if fresh:
                self._forget(path, name, target, present)
                self._copied.pop(f"{path}/", None)
                os.mkdir(name, 0o700, dir_fd=target)
            with opened(name, DIRECTORY, source) as inner, opened(name, DIRECTORY, target) as copy:
                self._directory(inner, copy, f"{path}/")
            return fresh
        # Hard links are joined in the last pass, when inode numbers stand still.
        first = path if self._live or status.st_nlink == 1 else self._first_names.setdefault(status.st_ino, path)
        if first == path and present and self._is_current(path, status):
            return False
        self._forget(path, name, target, present)
        if first != path:
            os.link(first, name, src_dir_fd=self._root, dst_dir_fd=target, follow_symlinks=False)
            return True
        if stat.S_ISREG(status.st_mode):
            with opened_file(name, source) as reader:
                with opened(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, target) as writer:
                    _copy_content(reader, writer)
        elif stat.S_ISLNK(status.st_mode):
            os.symlink(os.readlink(name, dir_fd=source), name, dir_fd=target)
        else:  # Deletions of image files are such nodes.
            os.mknod(name, status.st_mode, status.st_rdev, dir_fd=target)
        _copy_metadata(f"/proc/self/fd/{source}/{name}", f"/proc/self/fd/{target}/{name}", status)
        self._remember(path, status)
        return True

    def _is_current(self, path: str, status: os.stat_result) -> bool:
        return self._copied.get(path) == (status.st_ino, status.st_ctime_ns)

    def _remember(self, path: str, status: os.stat_result) -> None:
        if status.st_ctime_ns < self._settled_before:
            self._copied[path] = (status.st_ino, status.st_ctime_ns)

    def _forget(self, path: str, name: str, target: int, present: bool) -> None:
        self._copied.pop(path, None)
        if present:
            _remove(name, target)


def sync_file_system(path: Path) -> None:
    with opened(path, DIRECTORY) as descriptor:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(path))


def _remove(name: str, directory: int) -> None:
    try:
        os.unlink(name, dir_fd=directory)
    except IsADirectoryError:
        shutil.rmtree(f"/proc/self/fd/{directory}/{name}")


def _copy_content(reader: int, writer: int) -> None:
    status = os.fstat(reader)
    if not status.st_size:
        return
    try:
        fcntl.ioctl(writer, _FICLONE, reader)
        return
    except OSError as error:
        if error.errno not in _NO_REFLINK:
            raise
    space = os.fstatvfs(writer)
    if space.f_bavail * space.f_frsize < status.st_blocks * 512 + _RESERVE:
        raise OSError(errno.ENOSPC, "there is no room for a copy, and this file system has no reflinks")
    position = 0
    while position < status.st_size:
        try:
            position = os.lseek(reader, position, os.SEEK_DATA)
            end = os.lseek(reader, position, os.SEEK_HOLE)
        except OSError as error:
            if error.errno == errno.ENXIO:  # Only a hole is left.
                break
            raise
        os.lseek(writer, position, os.SEEK_SET)
        position += os.sendfile(writer, reader, position, end - position)
    os.ftruncate(writer, status.st_size)


def _copy_metadata(source: str, target: str, status: os.stat_result) -> None:
    """The owner goes first, since changing it clears set-user-ID bits and capabilities."""
    os.chown(target, status.st_uid, status.st_gid, follow_symlinks=False)
    names = os.listxattr(source, follow_symlinks=False)
    for name in set(os.listxattr(target, follow_symlinks=False)).difference(names, ["security.selinux"]):
        os.removexattr(target, name, follow_symlinks=False)
    for name in names:
        try:
            os.setxattr(target, name, os.getxattr(source, name, follow_symlinks=False), follow_symlinks=False)
        except OSError as error:
            if error.errno != errno.ENODATA:  # Removed since it was listed. The next pass sees the change.
                raise
    if not stat.S_ISLNK(status.st_mode):
        os.chmod(target, stat.S_IMODE(status.st_mode))
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)
