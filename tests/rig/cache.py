"""What the rigs build is kept under a key made from its recipe, and is built by one process at a time."""

from __future__ import annotations

import fcntl
import hashlib
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .shell import say

CACHE = Path("/var/cache/gpulab-rigs")


@contextmanager
def locked(name: str) -> Iterator[None]:
    locks = CACHE / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    with (locks / name).open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def digest(recipe: object) -> str:
    return hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]


def cached(name: str, recipe: object, build: Callable[[Path], None]) -> Path:
    """Return the directory that `build` filled for this recipe, which is any value with a stable repr."""
    final = CACHE / f"{name}-{digest(recipe)}"
    if final.is_dir():
        return final
    with locked(final.name):
        if not final.is_dir():
            partial = final.with_name(final.name + ".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            say(f"building {name} (kept in {CACHE})")
            started = time.monotonic()
            build(partial)
            partial.rename(final)
            say(f"built {name} in {time.monotonic() - started:.0f} s")
    return final
