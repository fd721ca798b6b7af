"""What etcd holds about a host. docs/formats.md describes the stored form."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .ports import host_sockets
from .spec import PAUSED, STARTED, STOPPED, ContainerSpec, VolumeSpec, thaw

FORMAT = 1

# Where a new version's system disk comes from.
BLANK, HANDOVER, COPY = "blank", "handover", "copy"


@dataclass(frozen=True)
class Reclaim:
    """Why a version has no cards and no VFs although its spec asks for some."""

    reason: str
    time: str


@dataclass(frozen=True)
class Version:
    """One Docker container in the life of a lab container."""

    number: int
    spec: ContainerSpec
    image_id: str
    gpus: tuple[str, ...] = ()
    ports: dict[str, int] = field(default_factory=dict)
    reclaim: Reclaim | None = None
    vfs: tuple[str, ...] = ()  # PCI addresses, in the order rdma0, rdma1, ...

    @property
    def device_claims(self) -> frozenset[str]:
        return frozenset([*map(gpu_claim, self.gpus), *map(vf_claim, self.vfs)])

    def claims(self, state: str) -> frozenset[str]:
        devices = self.device_claims if state in (STARTED, PAUSED) else ()
        return frozenset([*devices, *map(port_claim, host_sockets(self.ports))])

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Version:
        reclaim = Reclaim(**stored["reclaim"]) if stored.get("reclaim") else None
        return cls(**{**thaw(stored), "spec": ContainerSpec(**thaw(stored["spec"])), "reclaim": reclaim})


@dataclass(frozen=True)
class Intent:
    """A new version in the making: all that a later run needs to finish it or undo it."""

    target: Version
    state: str
    disk: str = BLANK
    source: str = ""  # The Docker ID of the container that it replaces.
    source_state: str = STOPPED  # The state that an undo returns the source to.
    inode: int = 0  # Of the directory with the user's files.
    keep: bool = False  # Whether the source stays, as a kept version.
    changes: tuple[str, ...] = ()

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Intent:
        return cls(**{**thaw(stored), "target": Version.load(stored["target"])})


@dataclass(frozen=True)
class Interlude:
    """Work on a container's disk for which it is frozen or stopped, and the state to return it to."""

    state: str
    restoring: str = ""  # The snapshot's name.
    inode: int = 0  # Of the restored tree.


@dataclass(frozen=True)
class Kept:
    number: int
    docker_id: str


@dataclass(frozen=True)
class ContainerRecord:
    name: str
    uid: str  # Tells this container from an earlier or later one of the same name.
    state: str = STOPPED  # ABSENT while it is being removed.
    current: Version | None = None  # None until the first version is committed.
    docker_id: str = ""
    kept: tuple[Kept, ...] = ()
    pending: Intent | None = None
    interlude: Interlude | None = None
    sshd_ready: bool = False
    events: int = 0  # How many history entries were ever written.

    @property
    def version(self) -> Version:
        """The committed version, or the first one while that is being made."""
        version = self.current or (self.pending.target if self.pending else None)
        if version is None:
            raise ValueError(f"the record of {self.name} has no version")
        return version

    @property
    def spec(self) -> ContainerSpec:
        return self.version.spec

    @property
    def docker_name(self) -> str:
        return docker_name(self.name, self.version.number)

    @property
    def docker_ids(self) -> list[str]:
        """Of the kept versions, and last the current one."""
        return list(filter(None, (*(kept.docker_id for kept in self.kept), self.docker_id)))

    @property
    def surplus(self) -> tuple[Kept, ...]:
        """The oldest kept versions, beyond what keep_versions allows."""
        return self.kept[: max(len(self.kept) - self.spec.keep_versions, 0)]

    @property
    def claims(self) -> frozenset[str]:
        held = self.current.claims(self.state) if self.current else frozenset()
        return held | self.pending.target.claims(self.pending.state) if self.pending else held

    @property
    def cards_by_owner(self) -> dict[str, int]:
        """For caps. During a change it counts as the larger of its two versions, since only one of them runs."""
        counts: dict[str, int] = {}
        coming = [(self.pending.target, self.pending.state)] if self.pending else []
        for version, state in [(self.current, self.state), *coming]:
            if version and version.gpus and state in (STARTED, PAUSED):
                owner = version.spec.owner or self.name
                counts[owner] = max(counts.get(owner, 0), len(version.gpus))
        return counts

    @classmethod
    def load(cls, stored: dict[str, Any]) -> ContainerRecord:
        parts = {
            "current": stored["current"] and Version.load(stored["current"]),
            "pending": stored["pending"] and Intent.load(stored["pending"]),
            "interlude": stored["interlude"] and Interlude(**stored["interlude"]),
            "kept": tuple(Kept(**kept) for kept in stored["kept"]),
        }
        return cls(**{**stored, **parts})


@dataclass(frozen=True)
class Label:
    """What each Docker container of ours says of itself, so that its record can be rebuilt without etcd."""

    name: str
    uid: str
    intent: Intent

    @property
    def number(self) -> int:
        return self.intent.target.number

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Label:
        return cls(stored["name"], stored["uid"], Intent.load(stored["intent"]))


@dataclass(frozen=True)
class VolumeRecord:
    name: str
    spec: VolumeSpec
    version: int = 0
    removing: bool = False
    events: int = 0

    @classmethod
    def load(cls, stored: dict[str, Any]) -> VolumeRecord:
        return cls(**{**stored, "spec": VolumeSpec(**stored["spec"])})


@dataclass(frozen=True)
class Device:
    uuid: str
    index: int
    model: str


@dataclass(frozen=True)
class HostRecord:
    engine_id: str
    devices: tuple[Device, ...] = ()
    out_of_service: bool = False
    gpus_out_of_service: tuple[str, ...] = ()

    @classmethod
    def load(cls, stored: dict[str, Any]) -> HostRecord:
        return cls(**{**thaw(stored), "devices": tuple(Device(**device) for device in stored["devices"])})


@dataclass(frozen=True)
class Event:
    """A line of a container's or a volume's history."""

    time: str
    action: str
    version: int
    changes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ledger:
    host: HostRecord | None = None
    containers: dict[str, ContainerRecord] = field(default_factory=dict)
    volumes: dict[str, VolumeRecord] = field(default_factory=dict)


def docker_name(name: str, number: int) -> str:
    return f"{name}-{number}"


def gpu_claim(uuid: str) -> str:
    return f"gpu/{uuid}"


def vf_claim(pci_address: str) -> str:
    return f"vf/{pci_address}"


def port_claim(socket: str) -> str:
    return f"port/{socket}"
