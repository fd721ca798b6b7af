"""Copying a directory tree, and proving that the copy is the same."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator

from .._model.errors import LabError
from . import disks, paths
from .commands import attempt, run

_CHUNK = 1024**2
_ACL_ALIASES = ("trusted.SGI_ACL_FILE", "trusted.SGI_ACL_DEFAULT")  # XFS lists each ACL under a second name.


def disk_usage(directory: str) -> int:
    """Files may vanish while Docker runs, which du reports but survives."""
    answer = attempt("du", "--summarize", "--one-file-system", "--block-size=1", directory).stdout.split()
    return int(answer[0]) if answer else 0


def staging_path(target: str) -> str:
    return f"{target}.partial"


def discard_staged(target: str) -> None:
    run("rm", "-rf", "--one-file-system", staging_path(target))


def stage(source: str, target: str) -> None:
    """Make a verified copy beside the target. The source is only read."""
    inside = [mount.point for mount in disks.all_mounts() if paths.is_under(mount.point, source)]
    inside = [point for point in inside if point != source]
    if inside:
        raise LabError(f"{', '.join(inside[:3])} is mounted inside {source}, with Docker stopped. Unmount it first.")
    discard_staged(target)
    run("cp", "--archive", "--reflink=auto", "--no-target-directory", source, staging_path(target))
    run("sync", "--file-system", staging_path(target))
    difference = next(differences(source, staging_path(target)), None)
    if difference:
        raise LabError(f"The copy of {source} is not the same as the original: {difference}.")


def differences(original: str, copy: str) -> Iterator[str]:
    """Compare names, types, owners, modes, times, xattrs, hard links and every byte. Follows no link."""
    copies: dict[int, int] = {}
    pending = [""]
    while pending:
        name = pending.pop()
        old, new = original + name, copy + name
        old_stat, new_stat = os.lstat(old), os.lstat(new)
        expected, found = _describe(old, old_stat), _describe(new, new_stat)
        aspect = next((key for key in expected if expected[key] != found.get(key)), None)
        if aspect:
            yield f"{old} differs in its {aspect}"
        elif stat.S_ISDIR(old_stat.st_mode):
            pending += [f"{name}/{entry}" for entry in os.listdir(old)]
        elif old_stat.st_nlink > 1 and copies.setdefault(old_stat.st_ino, new_stat.st_ino) != new_stat.st_ino:
            yield f"{old} differs in its hard links"
        elif stat.S_ISREG(old_stat.st_mode) and not _same_bytes(old, new):
            yield f"{old} differs in its content"


def _describe(path: str, status: os.stat_result) -> dict[str, object]:
    names = [name for name in os.listxattr(path, follow_symlinks=False) if name not in _ACL_ALIASES]
    aspects: dict[str, object] = {
        "type or mode": status.st_mode,
        "owner": (status.st_uid, status.st_gid),
        "extended attributes": {name: os.getxattr(path, name, follow_symlinks=False) for name in names},
    }
    if stat.S_ISDIR(status.st_mode):
        aspects["entries"] = set(os.listdir(path))
    elif stat.S_ISLNK(status.st_mode):
        aspects["target"] = os.readlink(path)
    elif stat.S_ISREG(status.st_mode):
        aspects["size or time"] = (status.st_size, status.st_mtime_ns)
    else:
        aspects["device number"] = status.st_rdev
    return aspects


def _same_bytes(first: str, second: str) -> bool:
    with open(first, "rb") as one, open(second, "rb") as other:
        return all(chunk == other.read(_CHUNK) for chunk in iter(lambda: one.read(_CHUNK), b""))
