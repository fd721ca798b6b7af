"""XFS project quotas. A directory carries its own project ID, so there is no table of ours to keep in step."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import re
import stat
import struct
import threading
from pathlib import Path

from .._model.errors import LabError
from .._model.host import Usage
from .._model.mounts import is_within
from .trees import DIRECTORY, opened, opened_file, tolerating_moves, walk

# Docker numbers the projects of its own size options on from the highest that it finds at start-up, which may be ours.
# Ours are far apart, so that Docker would need this many sized containers to reach the next.
_FIRST, _SPACING, _SLOTS = 1 << 30, 1 << 16, 1 << 14

_FSGETXATTR, _FSSETXATTR, _INHERIT = 0x801C581F, 0x401C5820, 0x200
_FSXATTR = struct.Struct("IIIII8x")  # flags, extent size, extents, project, copy-on-write extent size
_GET, _SET = (0x5803 << 8) | 2, (0x5804 << 8) | 2  # Q_XGETQUOTA and Q_XSETQLIM, for projects
_BLOCK_LIMITS = 0b1100
# The start of fs_disk_quota: version, type, mask, ID, hard and soft block limits, the same for inodes, blocks, inodes.
_QUOTA = struct.Struct("bbHIQQQQQQ56x")

_ENROLLING = threading.Lock()


class Quotas:
    """Those of the file system that a path is on."""

    def __init__(self, path: Path) -> None:
        kind, self._device, options = _mount_of(path)
        self.fault = ""
        if kind != "xfs":
            self.fault = f"{path} is on {kind}, not on XFS"
        elif "prjquota" not in options:
            self.fault = f"the XFS under {path} is not mounted with prjquota"

    def usage(self, directory: Path) -> Usage | None:
        """None unless the directory is a project of ours."""
        project = self.project(directory)
        if not project:
            return None
        limit, blocks, inodes = self._read(project)
        return Usage(blocks * 512, limit * 512)

    def project(self, directory: Path) -> int:
        if self.fault:
            return 0
        with opened(directory, DIRECTORY) as descriptor:
            flags, extent, extents, project, cow = _attributes(descriptor)
        ours = _FIRST <= project < _FIRST + _SPACING * _SLOTS and not project % _SPACING
        return project if ours and flags & _INHERIT else 0

    def enrol(self, directory: Path) -> int:
        """Make a tree a new project with no limit. Its root is tagged last, so a tagged root means a whole tree."""
        start = directory.lstat().st_ino
        with _ENROLLING:
            for step in range(_SLOTS):
                project = _FIRST + (start + step) % _SLOTS * _SPACING
                if not self._read(project)[2]:
                    self.set_limit(project, 0)
                    tag_tree(directory, project)
                    return project
        raise LabError(f"All {_SLOTS} quota projects are in use. Remove volumes or containers.")

    def set_limit(self, project: int, size: int) -> None:
        blocks = -(-size // 512)
        self._call(_SET, project, _QUOTA.pack(1, 2, _BLOCK_LIMITS, project, blocks, blocks, 0, 0, 0, 0))

    def _read(self, project: int) -> tuple[int, int, int]:
        """The limit, the blocks and the inodes. Blocks are of 512 bytes."""
        try:
            fields = _QUOTA.unpack(self._call(_GET, project, bytes(_QUOTA.size)))
        except FileNotFoundError as error:
            if not os.path.exists(self._device):
                raise LabError(f"{self._device}, which holds Docker's root, is missing from /dev.") from error
            return 0, 0, 0
        return fields[4], fields[8], fields[9]

    def _call(self, command: int, project: int, data: bytes) -> bytes:
        buffer = ctypes.create_string_buffer(data, len(data))
        if ctypes.CDLL(None, use_errno=True).quotactl(command, self._device.encode(), project, buffer):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), f"quotas of {self._device}")
        return buffer.raw


def tag_tree(root: Path, project: int) -> None:
    for _path, parent, name, status in walk(root):
        with tolerating_moves():
            if stat.S_ISDIR(status.st_mode):
                with opened(name, DIRECTORY, parent) as descriptor:
                    _tag(descriptor, project, inherit=True)
            elif stat.S_ISREG(status.st_mode):
                with opened_file(name, parent) as descriptor:
                    _tag(descriptor, project, inherit=False)
    tag_directory(root, project)


def tag_directory(directory: Path, project: int) -> None:
    with opened(directory, DIRECTORY) as descriptor:
        _tag(descriptor, project, inherit=True)


def allow_renames_into(directory: Path) -> None:
    """XFS refuses a rename into a directory that passes on another project, as those of Docker's size options do."""
    with opened(directory, DIRECTORY) as descriptor:
        try:
            flags = _attributes(descriptor)[0]
        except OSError as error:
            if error.errno in (errno.ENOTTY, errno.EOPNOTSUPP):
                return
            raise
        if flags & _INHERIT:
            _tag(descriptor, 0, inherit=False)


def _attributes(descriptor: int) -> tuple[int, ...]:
    return _FSXATTR.unpack(fcntl.ioctl(descriptor, _FSGETXATTR, bytes(_FSXATTR.size)))


def _tag(descriptor: int, project: int, inherit: bool) -> None:
    flags, extent, extents, old, cow = _attributes(descriptor)
    wanted = flags | _INHERIT if inherit and project else flags & ~_INHERIT
    if (wanted, project) != (flags, old):
        fcntl.ioctl(descriptor, _FSSETXATTR, _FSXATTR.pack(wanted, extent, extents, project, cow))


def _mount_of(path: Path) -> tuple[str, str, list[str]]:
    """The type, device and options of the mount that a path is on."""
    real, best, found = os.path.realpath(path), "", ("an unknown file system", "", list[str]())
    for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines():
        before, separator, after = line.partition(" - ")
        point = re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), before.split()[4])
        if is_within(real, point) and len(point) >= len(best):
            kind, device, options = after.split(" ")[:3]
            best, found = point, (kind, device, options.split(","))
    return found
