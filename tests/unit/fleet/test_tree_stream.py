from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import LabError
from ansible_collections.gpulab.core.plugins.module_utils._system.tree_stream import digest_of, pack, unpack

ODD = os.fsdecode(b"odd\xff\nname")


@pytest.fixture
def tree(tmp_path: Path) -> Path:
    root = tmp_path / "source"
    (root / "deep/er").mkdir(parents=True)
    (tmp_path / "copy").mkdir()
    (tmp_path / "outside").mkdir()
    (root / "deep/er" / ODD).write_bytes(bytes(range(256)) * 1000)
    os.link(root / "deep/er" / ODD, root / "same")
    (root / "way-out").symlink_to(tmp_path / "outside")
    os.mkfifo(root / "pipe")
    with (root / "sparse").open("wb") as sparse:
        sparse.seek(1 << 26)
        sparse.write(b"middle")
        sparse.truncate(1 << 27)
    (root / "deep").chmod(0o1750)
    return root


def test_a_tree_arrives_as_it_was(tree: Path) -> None:
    copy = tree.with_name("copy")
    unpack(((json.loads(json.dumps(header)), data) for header, data in pack(tree)), copy)
    for path in (tree, *tree.iterdir(), tree / "deep/er" / ODD):
        mine, theirs = path.lstat(), (copy / path.relative_to(tree)).lstat()
        assert (mine.st_mode, mine.st_nlink, mine.st_mtime_ns) == (theirs.st_mode, theirs.st_nlink, theirs.st_mtime_ns)
    assert (copy / "same").read_bytes() == bytes(range(256)) * 1000
    assert (copy / "sparse").read_bytes() == (tree / "sparse").read_bytes()
    assert (copy / "sparse").stat().st_blocks * 512 < 1 << 22
    assert digest_of(pack(copy)) == digest_of(pack(tree))


def flip_a_byte(root: Path) -> None:
    before = (root / "sparse").stat()
    with (root / "sparse").open("r+b") as sparse:
        sparse.write(b"\1")
    os.utime(root / "sparse", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("damage", [flip_a_byte, lambda root: (root / "same").chmod(0o400)])
def test_the_digest_sees_damage(tree: Path, damage: Callable[[Path], None]) -> None:
    before = digest_of(pack(tree))
    damage(tree)
    assert digest_of(pack(tree)) != before


@pytest.mark.parametrize(
    "header",
    [
        {"kind": "directory", "name": "way-out"},
        {"kind": "file", "name": "way-out", "size": 0},
        {"kind": "file", "name": "way-out/new", "size": 0},
        {"kind": "directory", "name": ".."},
        {"kind": "link", "name": "new", "to": "way-out/theirs"},
        {"kind": "link", "name": "new", "to": "../outside/theirs"},
    ],
)
def test_nothing_is_unpacked_through_a_link(tree: Path, header: dict[str, object]) -> None:
    outside = tree.with_name("outside")
    (outside / "theirs").touch()
    link = next(frame for frame in pack(tree) if frame[0].get("name") == "way-out")
    with pytest.raises((LabError, FileExistsError)):
        unpack(iter([link, (header, b"")]), tree.with_name("copy"))
    assert [(path.name, path.stat().st_nlink) for path in outside.iterdir()] == [("theirs", 1)]
