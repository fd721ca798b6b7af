"""What is so on a host, as Docker, NVML and the file system report it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .fabric import Fabric
from .mounts import Mount
from .records import Label, VolumeRecord
from .spec import STOPPED

# How two cards are joined, in the words of nvidia-smi topo -m, from far to near. NV1, NV2, ... are nearer still.
PCI_LINKS = ("SYS", "NODE", "PHB", "PXB", "PIX")


@dataclass(frozen=True)
class GpuProcess:
    pid: int
    name: str = ""
    memory: int | None = None
    docker_id: str = ""  # Empty when it is in no container, or that cannot be told.


@dataclass(frozen=True)
class Card:
    """A reading that the card does not support is None."""

    uuid: str
    index: int
    model: str
    fault: str = ""
    mig: bool = False
    minor: int | None = None
    pci_address: str | None = None
    numa_node: int | None = None
    memory_total: int | None = None
    memory_used: int | None = None
    utilization: int | None = None
    power_draw: float | None = None
    power_limit: float | None = None
    processes: tuple[GpuProcess, ...] | None = ()
    links: dict[str, str] = field(default_factory=dict)  # By the other card's UUID.

    @property
    def usable(self) -> bool:
        return not self.fault and not self.mig


@dataclass(frozen=True)
class Gpus:
    driver_version: str | None = None
    cards: tuple[Card, ...] = ()
    fault: str = ""  # Why an installed driver cannot be read. Empty on a host that has none.
    unreadable: int = 0  # How many cards do not even tell their UUID.

    def card(self, uuid: str) -> Card | None:
        return next((card for card in self.cards if card.uuid == uuid), None)


@dataclass(frozen=True)
class Transferable:
    """A foreign container's configuration, in our terms."""

    options: dict[str, Any]  # As an inventory would declare them.
    settings: dict[str, Any]  # Docker settings that we have no option for, and pass on as they are.
    obstacles: tuple[str, ...]  # Settings that would be lost.


@dataclass(frozen=True)
class DockerContainer:
    id: str
    name: str
    state: str = STOPPED
    label: Label | None = None
    image_id: str = ""
    env: dict[str, str] = field(default_factory=dict, repr=False)
    cpus: float = 0.0
    memory: int = 0
    ports: dict[str, int] = field(default_factory=dict)
    sockets: frozenset[str] = frozenset()  # Every host port that it publishes.
    volumes: tuple[Mount, ...] = ()  # Docker volumes, named or not.
    gpu_requests: tuple[str, ...] = ()  # UUIDs, indices, device nodes, or "all".
    shares_gpus: bool = False
    retired: bool = False  # It has no restart policy, which marks one of ours as a kept version.
    restarting: bool = False
    restart_count: int = 0
    ever_started: bool = False
    pid: int = 0
    upper_directory: str = ""  # Empty on the containerd store.
    unsaved: bool = False  # It is stopped, but a full disk kept Docker from noting that. A reboot would start it.

    @property
    def live(self) -> bool:
        return self.state != STOPPED

    @property
    def set_aside(self) -> bool:
        """Whether it is no version, and stays only because someone may have written to it."""
        return self.retired and self.name.endswith(self.aside_suffix)

    @property
    def aside_suffix(self) -> str:
        return f"-{self.id[:6]}"

    def secrets(self, names: tuple[str, ...]) -> dict[str, str]:
        return {name: self.env[name] for name in names if name in self.env}

    def cards(self, gpus: Gpus) -> tuple[str, ...]:
        asked = set(self.gpu_requests)
        return tuple(
            card.uuid for card in gpus.cards if asked & {"all", card.uuid, str(card.index), f"/dev/nvidia{card.minor}"}
        )


@dataclass(frozen=True)
class Image:
    id: str
    entrypoint: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    user: str = ""
    env: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Engine:
    """Docker itself."""

    id: str = ""
    version: tuple[int, ...] = ()
    root: str = "/var/lib/docker"
    storage: str = "overlay2"  # overlay2, containerd, or the name of a driver whose disks we cannot hand over.
    containerd_address: str = ""
    has_cdi: bool = False
    cpus: int = 1
    memory: int = 0
    runtimes: tuple[str, ...] = ()

    @property
    def has_layers(self) -> bool:
        """Whether a container's disk is a directory that we can reach."""
        return self.storage in ("overlay2", "containerd")


@dataclass(frozen=True)
class Usage:
    """A directory's project quota."""

    used: int
    limit: int = 0

    def is_limited_to(self, size: int) -> bool:
        """XFS rounds a limit up to whole blocks, of at most 64K."""
        return 0 <= self.limit - size < 1 << 16


@dataclass(frozen=True)
class Host:
    name: str
    engine: Engine = Engine()
    gpus: Gpus = Gpus()
    containers: dict[str, DockerContainer] = field(default_factory=dict)  # By ID.
    docker_volumes: dict[str, bool] = field(default_factory=dict)  # By name: whether it is ours.
    stored_volumes: dict[str, VolumeRecord] = field(default_factory=dict)  # Those whose directory exists.
    listening: frozenset[str] = frozenset()
    port_range: range = range(40000, 50000)
    has_toolkit: bool = True
    has_rdma_runtime: bool = True
    free_space: int | None = None  # Under Docker's root.
    fabric: Fabric = Fabric()

    def container_named(self, name: str) -> DockerContainer | None:
        return next((container for container in self.containers.values() if container.name == name), None)


@dataclass(frozen=True)
class Allowance:
    """An owner's cap, and the cards that count against it, by container."""

    cap: int
    held: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Findings:
    """What was looked up because a request needs it."""

    images: dict[str, str] = field(default_factory=dict)  # Name to ID. The ID is empty if a real run would pull it.
    image_faults: dict[str, str] = field(default_factory=dict)
    path_faults: dict[str, str] = field(default_factory=dict)
    disks: dict[str, Usage] = field(default_factory=dict)  # By container, where a size is or will be set.
    volumes: dict[str, Usage] = field(default_factory=dict)
    disk_quota_fault: str = ""  # Why sizes cannot be enforced.
    volume_quota_fault: str = ""
    memory_used: dict[str, int] = field(default_factory=dict)
    stale_logins: frozenset[str] = frozenset()
    adoptees: dict[str, Transferable] = field(default_factory=dict)  # By Docker name.
    allowances: dict[str, Allowance] = field(default_factory=dict)  # By owner, counting the other hosts.
