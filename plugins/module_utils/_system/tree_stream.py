"""A tree as a stream of frames, with owners, modes, times, extended attributes, links, special files and holes.

The same tree gives the same frames on any file system, so a digest of them verifies a copy. Both sides go from
directory descriptors, one name at a time, and follow no link.
"""

from __future__ import annotations

import errno
import hashlib
import json
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .._model.errors import LabError
from .trees import DIRECTORY, opened, opened_below, opened_file

Frame = tuple[dict[str, Any], bytes]

_BLOCK = 1 << 16
_ZEROS = bytes(_BLOCK)
# These name inodes and policies of one host, and would be wrong on another.
_LOCAL_ATTRIBUTES = ("trusted.overlay.origin", "trusted.overlay.uuid", "security.selinux")


class Digest:
    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, frame: Frame) -> None:
        self._hash.update(json.dumps([frame[0], len(frame[1])], sort_keys=True).encode())
        self._hash.update(frame[1])

    def __str__(self) -> str:
        return self._hash.hexdigest()


def digest_of(frames: Iterable[Frame]) -> str:
    digest = Digest()
    for frame in frames:
        digest.add(frame)
    return str(digest)


def pack(root: Path) -> Iterator[Frame]:
    """Nothing may write to the tree during this."""
    with opened(root, DIRECTORY) as descriptor:
        try:
            yield from _pack_directory(descriptor, "", {})
        except RecursionError:
            raise OSError(errno.ENAMETOOLONG, "directories are nested too deeply to copy") from None


def unpack(frames: Iterator[Frame], root: Path) -> None:
    """Takes one tree from `frames`. The root must be empty, and out of every user's reach."""
    with opened(root, DIRECTORY) as descriptor:
        _unpack_directory(frames, descriptor, root)


def _pack_directory(directory: int, prefix: str, first_names: dict[int, str]) -> Iterator[Frame]:
    for name in sorted(os.listdir(directory)):
        status = os.stat(name, dir_fd=directory, follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            yield {"kind": "directory", "name": name}, b""
            with opened(name, DIRECTORY, directory) as child:
                yield from _pack_directory(child, f"{prefix}{name}/", first_names)
            continue
        if status.st_nlink > 1 and first_names.setdefault(status.st_ino, prefix + name) != prefix + name:
            yield {"kind": "link", "name": name, "to": first_names[status.st_ino]}, b""
            continue
        header = {"name": name, **_metadata(directory, name, status)}
        if stat.S_ISREG(status.st_mode):
            yield {"kind": "file", "size": status.st_size, **header}, b""
            with opened_file(name, directory) as reader:
                yield from _blocks(reader, status.st_size)
            yield {"kind": "close"}, b""
        elif stat.S_ISLNK(status.st_mode):
            yield {"kind": "symlink", "to": os.readlink(name, dir_fd=directory), **header}, b""
        else:  # Deletions of image files are such nodes.
            yield {"kind": "node", "device": status.st_rdev, **header}, b""
    yield {"kind": "end", **_metadata(directory, ".", os.fstat(directory))}, b""


def _blocks(reader: int, size: int) -> Iterator[Frame]:
    """Every aligned block that is not all zeros."""
    position = 0
    while position < size:
        try:
            position = os.lseek(reader, position, os.SEEK_DATA) // _BLOCK * _BLOCK
        except OSError as error:
            if error.errno == errno.ENXIO:  # Only a hole is left.
                return
            raise
        block = os.pread(reader, _BLOCK, position)
        if block != _ZEROS[: len(block)]:
            yield {"kind": "data", "at": position}, block
        position += _BLOCK


def _metadata(directory: int, name: str, status: os.stat_result) -> dict[str, Any]:
    path = f"/proc/self/fd/{directory}/{name}"
    names = sorted(set(os.listxattr(path, follow_symlinks=False)).difference(_LOCAL_ATTRIBUTES))
    return {
        "mode": status.st_mode,
        "owner": [status.st_uid, status.st_gid],
        "time": status.st_mtime_ns,
        "attributes": {key: os.getxattr(path, key, follow_symlinks=False).hex() for key in names},
    }


def _unpack_directory(frames: Iterator[Frame], directory: int, root: Path) -> None:
    """Each name is created exclusively, so nothing that is made here is ever opened again through a link."""
    while (header := next(frames)[0])["kind"] != "end":
        kind, name = header["kind"], _checked(header["name"])
        if kind == "directory":
            os.mkdir(name, 0o700, dir_fd=directory)
            with opened(name, DIRECTORY, directory) as child:
                _unpack_directory(frames, child, root)
            continue
        if kind == "link":
            *parents, first = map(_checked, header["to"].split("/"))
            with opened_below(root, "/".join(parents)) as home:
                if home is None:
                    raise LabError(f"The copy has a hard link to {header['to']!r}, which is not in it.")
                os.link(first, name, src_dir_fd=home, dst_dir_fd=directory, follow_symlinks=False)
            continue
        if kind == "file":
            with opened(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, directory) as writer:
                os.ftruncate(writer, header["size"])
                while (frame := next(frames))[0]["kind"] == "data":
                    _write(writer, frame[1], frame[0]["at"])
        elif kind == "symlink":
            os.symlink(header["to"], name, dir_fd=directory)
        else:
            os.mknod(name, header["mode"], header["device"], dir_fd=directory)
        _restore(directory, name, header, is_link=kind == "symlink")
    _restore(directory, ".", header, is_link=False)


def _checked(name: str) -> str:
    if name in ("", ".", "..") or "/" in name:
        raise LabError(f"The copy has {name!r} for a file's name.")
    return name


def _write(writer: int, data: bytes, position: int) -> None:
    while data:
        written = os.pwrite(writer, data, position)
        data, position = data[written:], position + written


def _restore(directory: int, name: str, header: dict[str, Any], is_link: bool) -> None:
    """The owner goes first, since changing it clears set-user-ID bits and capabilities."""
    path = f"/proc/self/fd/{directory}/{name}"
    uid, gid = header["owner"]
    os.chown(path, uid, gid, follow_symlinks=False)
    for key, value in header["attributes"].items():
        os.setxattr(path, key, bytes.fromhex(value), follow_symlinks=False)
    if not is_link:
        os.chmod(path, stat.S_IMODE(header["mode"]))
    os.utime(path, ns=(header["time"], header["time"]), follow_symlinks=False)
