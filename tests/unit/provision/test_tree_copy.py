"""The verification of a moved Docker root notices every kind of damage."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._provision import tree_copy


@pytest.fixture
def trees(tmp_path: Path) -> tuple[Path, Path]:
    original = tmp_path / "original"
    (original / "deep/.hidden").mkdir(parents=True)
    (original / "deep/file").write_bytes(b"a" * 3_000_000)
    (original / os.fsdecode(b"not utf-8 \xff")).touch()
    for name in ("one", "two"):
        (original / name).write_text("same")
        os.utime(original / name, (1, 1))
        os.link(original / name, original / f"{name}.link")
    (original / "out").symlink_to("/nowhere")
    os.mkfifo(original / "pipe")
    tree_copy.stage(str(original), str(tmp_path / "copy"))
    return original, Path(tree_copy.staging_path(str(tmp_path / "copy")))


def flip_last_byte(copy: Path) -> None:
    file = copy / "deep/file"
    times = file.stat()
    file.write_bytes(b"a" * 2_999_999 + b"b")
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))


def shell(command: str) -> Callable[[Path], object]:
    return lambda copy: subprocess.run(command, shell=True, cwd=copy, check=True)


def test_a_true_copy_has_no_differences(trees: tuple[Path, Path]) -> None:
    assert list(tree_copy.differences(*map(str, trees))) == []


@pytest.mark.parametrize(
    ("damage", "aspect"),
    [
        (flip_last_byte, "content"),
        (shell("rmdir deep/.hidden"), "entries"),
        (shell("touch deep/extra"), "entries"),
        (shell("chmod u+s deep/file"), "type or mode"),
        (shell("truncate -s 1 deep/file"), "size or time"),
        (shell("ln -sfn /elsewhere out"), "target"),
        (shell("rm one.link; cp -p one one.link"), "hard links"),
    ],
)
def test_damage_is_found(trees: tuple[Path, Path], damage: Callable[[Path], object], aspect: str) -> None:
    damage(trees[1])
    assert next(tree_copy.differences(*map(str, trees))).endswith(f"differs in its {aspect}")


def test_a_lost_extended_attribute_is_found(trees: tuple[Path, Path]) -> None:
    try:
        os.setxattr(trees[0] / "deep", "user.opaque", b"y")
    except OSError:
        pytest.skip("the temporary directory has no extended attributes")
    assert next(tree_copy.differences(*map(str, trees))).endswith("extended attributes")
