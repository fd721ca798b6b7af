import os
import shutil
import stat
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from ansible_collections.gpulab.core.plugins.module_utils._system import mirror as mirror_module
from ansible_collections.gpulab.core.plugins.module_utils._system.leftovers import scrub
from ansible_collections.gpulab.core.plugins.module_utils._system.mirror import Mirror
from hypothesis import given
from hypothesis import strategies as st
from pytest import MonkeyPatch

PATHS = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map("/".join)
VERBS = st.sampled_from(["write", "append", "mkdir", "remove", "rename", "link", "symlink", "chmod", "fifo"])
EDITS = st.lists(st.tuples(VERBS, PATHS, PATHS), max_size=20)


def edit(root, verb, first, second):
    path, other = root / first, root / second
    with suppress(OSError):  # Many random edits make no sense, such as writing to a directory.
        path.parent.mkdir(parents=True, exist_ok=True)
        if verb in ("write", "append") and not path.is_fifo():
            with path.open(verb[0]) as stream:
                stream.write(second)
        elif verb == "remove":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        else:
            {
                "mkdir": path.mkdir,
                "rename": lambda: path.rename(other),
                "link": lambda: os.link(path, other, follow_symlinks=False),
                "symlink": lambda: path.symlink_to("/nowhere/at/all"),
                "chmod": lambda: path.chmod(0o700 + len(second)),
                "fifo": lambda: os.mkfifo(path),
            }.get(verb, path.exists)()


def described(root):
    found, first_names = {}, {}
    for path in [root, *sorted(root.rglob("*"))]:
        status, name = path.lstat(), path.relative_to(root)
        content = path.read_bytes() if stat.S_ISREG(status.st_mode) else path.is_symlink() and os.readlink(path)
        found[name] = (status.st_mode, status.st_mtime_ns, content, first_names.setdefault(status.st_ino, name))
    return found


@given(EDITS, EDITS)
def test_catching_up_gives_the_same_tree_whatever_was_edited_since_the_first_pass(before, between):
    with tempfile.TemporaryDirectory() as scratch, MonkeyPatch.context() as patch:
        patch.setattr(mirror_module, "sync_file_system", lambda path: None)  # It would flush the whole machine's disk.
        source, target = Path(scratch, "source"), Path(scratch, "target")
        source.mkdir()
        target.mkdir()
        for step in before:
            edit(source, *step)
        time.sleep(0.06)  # So that these count as settled, and the second pass may skip them.
        mirror = Mirror(source, target)
        mirror.copy_ahead()
        for step in between:
            edit(source, *step)
        mirror.catch_up()
        assert described(target) == described(source)


def test_holes_stay_holes(tmp_path):
    for name in ("source", "target"):
        (tmp_path / name).mkdir()
    with (tmp_path / "source/sparse").open("wb") as stream:
        stream.seek(5 << 20)
        stream.write(b"middle")
        stream.truncate(10 << 20)
    Mirror(tmp_path / "source", tmp_path / "target").catch_up()
    assert described(tmp_path / "target") == described(tmp_path / "source")
    assert (tmp_path / "target/sparse").stat().st_blocks < 1024


def test_scrubbing_takes_empty_driver_files_and_links_to_them_and_nothing_else(tmp_path):
    libraries, outside = tmp_path / "upper/usr/lib64", tmp_path / "outside"
    libraries.mkdir(parents=True)
    outside.mkdir()
    (tmp_path / "upper/usr/bin").symlink_to(outside)
    for path in (libraries / "libcuda.so.550.54", libraries / "libempty.so", outside / "nvidia-smi"):
        path.touch()
    (libraries / "libnvidia-ml.so.535").write_text("installed by the user")
    links = {
        "libcuda.so.1": "libcuda.so.550.54",
        "libcuda.so": "libcuda.so.1",
        "libnvidia-ml.so": "libnvidia-ml.so.535",
    }
    for name, target in links.items():
        (libraries / name).symlink_to(target)
    scrub(tmp_path / "upper")
    assert sorted(os.listdir(libraries)) == ["libempty.so", "libnvidia-ml.so", "libnvidia-ml.so.535"]
    assert os.listdir(outside) == ["nvidia-smi"]
