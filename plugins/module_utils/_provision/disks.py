"""Block devices, image files and mounted file systems: looking at them, and making XFS."""

from __future__ import annotations

import errno
import fcntl
import os
import re
import stat
import struct
from dataclasses import dataclass, replace
from pathlib import Path

from .._system.files import fsync_directory
from . import paths
from .commands import attempt, run

LABEL = "gpulab"
_MIB = 1024**2
_XFS_IOC_FSGEOMETRY_V4 = 0x8070587C
_GEOMETRY = struct.Struct("=I28xQ52xI16x")  # block size, data blocks, flags
_FTYPE, _REFLINK = 1 << 16, 1 << 20


@dataclass(frozen=True)
class Mount:
    point: str
    device: str  # major:minor
    fstype: str
    source: str
    quotas: bool = False
    ftype: bool = False
    reflink: bool = False
    size: int = 0
    free: int = 0


@dataclass(frozen=True)
class Disk:
    """A block device or an image file."""

    path: str
    kind: str = "missing"  # or "block", "file", "other"
    size: int = 0
    uuid: str = ""  # set only when it holds the file system that the role made
    contents: str = ""  # in words; empty when blank
    in_use: bool = False


def parse_mountinfo(text: str) -> list[Mount]:
    mounts = []
    for line in text.splitlines():
        fields, _sep, tail = line.partition(" - ")
        fstype, source, options = tail.split(" ")[:3]
        point = re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), fields.split(" ")[4])
        mounts.append(Mount(point, fields.split(" ")[2], fstype, source, "prjquota" in options.split(",")))
    return mounts


def all_mounts() -> list[Mount]:
    return parse_mountinfo(paths.read("/proc/self/mountinfo") or "")


def containing(mounts: list[Mount], path: str) -> Mount:
    """The mount that holds a path, looking through the bind mount that Docker puts on its own root."""
    above = sorted((mount for mount in mounts if paths.is_under(path, mount.point)), key=lambda m: len(m.point))
    while len(above) > 1 and above[-1].device == above[-2].device:
        above.pop()
    return above[-1]


def mount_of(path: str) -> Mount:
    return _measured(containing(all_mounts(), os.path.realpath(path)))


def mount_at(point: str) -> Mount | None:
    found = [mount for mount in all_mounts() if mount.point == point]
    return _measured(found[-1]) if found else None


def _measured(mount: Mount) -> Mount:
    mount = replace(mount, free=paths.free_space(mount.point))
    if mount.fstype != "xfs":
        return mount
    descriptor = os.open(mount.point, os.O_RDONLY | os.O_DIRECTORY)
    try:
        answer = fcntl.ioctl(descriptor, _XFS_IOC_FSGEOMETRY_V4, bytes(_GEOMETRY.size))
    finally:
        os.close(descriptor)
    block_size, blocks, flags = _GEOMETRY.unpack(answer)
    return replace(mount, size=block_size * blocks, ftype=bool(flags & _FTYPE), reflink=bool(flags & _REFLINK))


def kernel_has_quotas() -> bool | None:
    """None while the XFS module is not loaded."""
    return os.path.exists("/proc/fs/xfs/xqmstat") if os.path.isdir("/proc/fs/xfs") else None


def kernel_has_xfs() -> bool:
    return os.path.isdir("/proc/fs/xfs") or attempt("modprobe", "--dry-run", "xfs").returncode == 0


def examine(path: str) -> Disk:
    if not os.path.exists(path):
        return Disk(path)
    mode = os.stat(path).st_mode
    if not (stat.S_ISBLK(mode) or stat.S_ISREG(mode)):
        return Disk(path, "other")
    probe = attempt("blkid", "--probe", "--output", "export", path)
    tags = {key: value for key, _sep, value in (line.partition("=") for line in probe.stdout.splitlines())}
    with open(path, "rb") as disk:
        size = disk.seek(0, os.SEEK_END)
    if "TYPE" in tags:
        contents = f"data of type {tags['TYPE']}"
    elif "PTTYPE" in tags:
        contents = f"a {tags['PTTYPE']} partition table"
    elif probe.returncode not in (0, 2) or not _looks_zeroed(path, size):
        contents = "data of an unknown kind"
    else:
        contents = ""
    uuid = tags.get("UUID", "") if (tags.get("TYPE"), tags.get("LABEL")) == ("xfs", LABEL) else ""
    if stat.S_ISREG(mode):
        return Disk(path, "file", size, uuid, contents, bool(attempt("losetup", "--associated", path).stdout))
    return Disk(path, "block", size, uuid, contents, _is_claimed(path))


def _looks_zeroed(path: str, size: int) -> bool:
    """Whether both ends and 63 places between them are zero. Some data has no signature."""
    with open(path, "rb") as disk:
        offsets = [*(size * step // 64 for step in range(64)), max(size - _MIB, 0)]
        chunks = (os.pread(disk.fileno(), _MIB, offset) for offset in offsets)
        return all(chunk == bytes(len(chunk)) for chunk in chunks)


def _is_claimed(device: str) -> bool:
    """The kernel refuses an exclusive open when the device or a partition is mounted, swap, or in LVM or RAID."""
    try:
        os.close(os.open(device, os.O_RDONLY | os.O_EXCL))
    except OSError as error:
        if error.errno == errno.EBUSY:
            return True
        raise
    return False


def _make_xfs(path: str, *options: str) -> None:
    run("mkfs.xfs", "-q", "-L", LABEL, "-m", "crc=1,reflink=1", "-n", "ftype=1", *options, path)


def format_device(device: str, *, wipe: bool) -> None:
    if wipe:
        run("wipefs", "--all", "--force", device)
    _make_xfs(device, *(["-f"] if wipe else []))
    attempt("udevadm", "trigger", "--settle", device, timeout=120)


def _allocate(path: str, size: int) -> None:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        os.posix_fallocate(descriptor, 0, size)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def create_image(path: str, size: int) -> None:
    partial = Path(f"{path}.partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.unlink(missing_ok=True)
    try:
        _allocate(str(partial), size)
        _make_xfs(str(partial), "-K")  # A discard would give the space back.
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)
    fsync_directory(partial.parent)


def grow_image(path: str, size: int, mount: Mount) -> None:
    _allocate(path, size)
    run("losetup", "--set-capacity", mount.source)
    run("xfs_growfs", "-d", mount.point)
