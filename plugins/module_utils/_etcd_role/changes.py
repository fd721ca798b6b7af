"""Writes files that differ, and keeps the account that check mode and diff report."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from .._system.files import write_atomically


@dataclass
class Changes:
    check_mode: bool
    done: list[str] = field(default_factory=list)
    diff: list[dict[str, str]] = field(default_factory=list)

    def note(self, what: str) -> bool:
        """Record a change, and say whether to carry it out."""
        self.done.append(what)
        return not self.check_mode

    def directory(self, path: Path, mode: int) -> None:
        if not path.is_dir() and self.note(f"create {path}"):
            path.mkdir(parents=True)
            path.chmod(mode)

    def file(self, path: Path, text: str, mode: int, secret: bool = False) -> bool:
        before = path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
        if before == text and path.stat().st_mode & 0o777 == mode:
            return False
        if not secret:
            self.diff.append(
                {"before_header": str(path), "after_header": str(path), "before": before or "", "after": text}
            )
        if self.note(f"write {path}"):
            write_atomically(path, text.encode(), mode)
        return True
