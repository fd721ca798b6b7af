"""What a host itself remembers of moves, so that a lost etcd leads to no deleted, empty or second copy."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .files import read_document, write_document
from .storage import Storage

ARRIVED_HERE = "arrived"  # By uid: it lives here, perhaps undeclared.
LEAVING = "leaving"  # By uid: another host may have a copy that runs.
LEFT = "left"  # By name: the placement that it left with.


class Marks:
    def __init__(self, storage: Storage, kind: str) -> None:
        self._root = storage.root
        self._directory = storage.root / "moves" / kind

    def path(self, key: str) -> Path:
        return self._directory / f"{key}.json"

    def all(self) -> dict[str, dict[str, Any]]:
        return {path.stem: read_document(path) or {} for path in self._directory.glob("*.json")}

    def put(self, key: str, content: dict[str, Any]) -> None:
        self._root.mkdir(mode=0o700, exist_ok=True)
        self._directory.mkdir(parents=True, exist_ok=True)
        write_document(self.path(key), content)

    def clear(self, key: str) -> None:
        self.path(key).unlink(missing_ok=True)
