"""What two hosts tell each other, and what the target notes down, when a container is moved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .mounts import Mount
from .records import Version, VolumeRecord
from .spec import thaw

# The trees of a container. Those of its volumes are named by the two functions below.
DISK, LOGIN, SNAPSHOTS = "disk", "login", "snapshots"


@dataclass(frozen=True)
class Offer:
    """A container that is ready to leave. It has no secret."""

    name: str
    uid: str
    source: str
    state: str
    version: Version
    volumes: tuple[VolumeRecord, ...]
    carried: tuple[Mount, ...]  # Docker volumes that it has without declaring them.
    images: dict[str, int]  # Bytes by ID: its own, and those of its snapshots.
    trees: dict[str, int]  # Bytes by name.

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Offer:
        parts = {
            "version": Version.load(stored["version"]),
            "volumes": tuple(map(VolumeRecord.load, stored["volumes"])),
            "carried": tuple(Mount(**mount) for mount in stored["carried"]),
        }
        return cls(**{**stored, **parts})


@dataclass(frozen=True)
class Arrival:
    """Marks what a move made on its target. For as long as this note exists, the source has everything too."""

    name: str
    uid: str
    state: str
    volumes: tuple[str, ...]
    docker_volumes: tuple[str, ...]
    failed: bool = False  # It did not start, and is to be given back.

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Arrival:
        return cls(**thaw(stored))


def volume_tree(name: str) -> str:
    return f"volume {name}"


def docker_volume_tree(name: str) -> str:
    return f"Docker volume {name}"
