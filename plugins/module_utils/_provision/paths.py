"""Small questions about paths, and small text files."""

from __future__ import annotations

import os
import shutil
import stat
import time
from pathlib import Path, PurePosixPath

from .._system.files import write_atomically


def is_under(path: str, directory: str) -> bool:
    return PurePosixPath(directory) in (PurePosixPath(path), *PurePosixPath(path).parents)


def entries(directory: str) -> list[str]:
    try:
        return sorted(os.listdir(directory))
    except (FileNotFoundError, NotADirectoryError):
        return []


def nearest_existing(path: str) -> str:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return path


def free_space(path: str) -> int:
    return shutil.disk_usage(nearest_existing(path)).free


def read(path: str) -> str | None:
    try:
        return Path(path).read_text(encoding="utf-8", errors="surrogateescape")
    except FileNotFoundError:
        return None


def put(path: str, text: str | None) -> bool:
    """Give a file this content, or remove it for None. Keeps its mode, and says whether it changed."""
    if read(path) == text:
        return False
    target = Path(os.path.realpath(path))
    if text is None:
        target.unlink()
        return True
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o644
    write_atomically(target, text.encode("utf-8", "surrogateescape"), mode)
    return True


def unused_name(stem: str) -> str:
    name, number = stem, 1
    while os.path.lexists(name):
        number += 1
        name = f"{stem}.{number}"
    return name


def back_up(path: str) -> None:
    if os.path.exists(path):
        shutil.copy2(path, unused_name(f"{path}.{time.strftime('%Y%m%d-%H%M%S')}.bak"))
