"""One line on what a long run is doing, for whoever waits for it."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

_PATH = Path("/run/gpulab.progress")


def report(text: str) -> None:
    with suppress(OSError):  # Losing a progress line must not fail the work.
        _PATH.write_text(text, encoding="utf-8")


def latest() -> str:
    try:
        return _PATH.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
