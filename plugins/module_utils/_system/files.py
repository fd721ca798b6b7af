"""Small files on the host, written so that a crash leaves the old content or the new."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .._model.errors import LabError, check_format

FORMAT = 1


def fsync_directory(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_atomically(path: str | Path, data: bytes, mode: int = 0o600) -> None:
    target = Path(path)
    descriptor, temporary = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(temporary, target)
    except OSError:
        os.unlink(temporary)
        raise
    fsync_directory(target.parent)


def read_json(path: str | Path) -> Any:
    """The file's content, or None if there is no such file."""
    try:
        return json.loads(Path(path).read_bytes())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise LabError(f"{path} is not valid JSON ({error}). Correct or restore it.") from error


def read_document(path: str | Path) -> dict[str, Any] | None:
    """One of our own JSON files without its format number, or None if there is no such file."""
    document = read_json(path)
    if document is None:
        return None
    check_format(document.pop("format", None) if isinstance(document, dict) else None, FORMAT, str(path))
    return dict(document)


def write_document(path: str | Path, document: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"format": FORMAT, **document}, indent=2).encode())


def remove_tree(path: Path) -> None:
    """Delete a directory if it exists. Symbolic links in it are removed, never followed."""
    if path.exists():
        # Python's own function cannot go as deep as a user can nest directories.
        done = subprocess.run(["rm", "-rf", "--one-file-system", "--", path], capture_output=True, check=False)
        if done.returncode:
            raise OSError(done.stderr.decode(errors="replace").strip()[-500:])


def subdirectories(path: Path) -> list[Path]:
    return sorted(child for child in path.iterdir() if child.is_dir()) if path.is_dir() else []
