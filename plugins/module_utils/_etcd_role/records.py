"""What a host remembers of its cluster, and the member's data directory."""

from __future__ import annotations

import json
import os
import pwd
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .._system.files import FORMAT, fsync_directory, read_document, write_atomically
from . import layout
from .model import Lineage, Member


def encode(values: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **values}, indent=2) + "\n"


@dataclass(frozen=True)
class ClusterRecord:
    """Kept by members and clients alike, so that any one host can tell that a cluster exists."""

    lineage: Lineage
    name: str
    address: str
    members: Sequence[Member]

    @classmethod
    def load(cls) -> ClusterRecord | None:
        raw = read_document(layout.CLUSTER_RECORD)
        if raw is None:
            return None
        members = [Member(**member) for member in raw["members"]]
        return cls(Lineage(raw["cluster"], raw["generation"]), raw["name"], raw["address"], members)

    def text(self) -> str:
        members = [{"name": m.name, "peer_url": m.peer_url, "client_url": m.client_url} for m in self.members]
        return encode({**asdict(self.lineage), "name": self.name, "address": self.address, "members": members})

    def save(self) -> None:
        write_atomically(layout.CLUSTER_RECORD, self.text().encode(), 0o644)


class DataDirectory:
    """etcd's data, labelled with the cluster it came from. It is moved aside, never deleted."""

    LABEL = "gpulab.json"

    def __init__(self, state_dir: str) -> None:
        self.path = Path(state_dir) / "data"
        self.staging = Path(state_dir) / "staging"

    def holds_data(self) -> bool:
        return any(self.path.glob("member/wal/*.wal"))

    def lineage(self) -> Lineage | None:
        raw = read_document(self.path / self.LABEL)
        return Lineage(raw["cluster"], raw["generation"]) if raw else None

    def set_aside(self) -> str | None:
        if not self.path.exists():
            return None
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        target = self.path.with_name(f"data-until-{stamp}")
        while target.exists():
            target = target.with_name(f"{target.name}+")
        self.path.rename(target)
        fsync_directory(self.path.parent)
        return str(target)

    def replace_with_staging(self, lineage: Lineage) -> str | None:
        """Make the staging directory, which may be missing or empty, the data. Returns where the old data went."""
        self.staging.mkdir(mode=0o700, exist_ok=True)
        self.staging.chmod(0o700)
        write_atomically(self.staging / self.LABEL, encode(asdict(lineage)).encode(), 0o600)
        owner = pwd.getpwnam(layout.USER)
        for path in (self.staging, *self.staging.rglob("*")):
            os.chown(path, owner.pw_uid, owner.pw_gid, follow_symlinks=False)
        previous = self.set_aside()
        self.staging.rename(self.path)
        fsync_directory(self.path.parent)
        return previous
