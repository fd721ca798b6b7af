"""What a container and a volume are declared to be. An option is one field here, with its parser and its effect."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from enum import Enum
from typing import Any

from . import values
from .fabric import parse_rdma
from .mounts import Mount, parse_mount, parse_mounts
from .ports import SSH, Port, parse_port, parse_ports
from .sizes import parse_size, show_limit
from .ssh_keys import parse_ssh_keys
from .times import parse_duration, parse_expiry, show_duration

STARTED, PAUSED, STOPPED, ABSENT, PRESENT = "started", "paused", "stopped", "absent", "present"
ENFORCE, BEST_EFFORT = "enforce", "best_effort"


class Effect(Enum):
    """What a change of an option takes."""

    REBUILD = "a new version"
    RESOLVED = "a new version, if it resolves to another image, other cards, other VFs or other ports"
    LIVE = "no restart"


def option(default: Any, parse: values.Parser | None, effect: Effect = Effect.LIVE) -> Any:
    """A field of a spec. One with no parser is derived, and cannot be declared."""
    # pylint: disable-next=invalid-field-call
    return field(default_factory=lambda: default, metadata={"parse": parse, "effect": effect})


@dataclass(frozen=True)
class ContainerSpec:
    image: str = option("", values.parse_image, Effect.RESOLVED)
    command: tuple[str, ...] = option((), values.parse_command, Effect.REBUILD)
    env: dict[str, str] = option({}, values.parse_env, Effect.REBUILD)
    # Names only. The values are kept by Docker alone, and never reach etcd.
    secret_env: tuple[str, ...] = option((), lambda value: tuple(values.parse_env(value)), Effect.REBUILD)
    owner: str = option("", values.parse_text)
    gpus: int | str = option(0, values.parse_gpus, Effect.RESOLVED)
    gpu_model: str = option("", values.parse_text, Effect.RESOLVED)
    gpu_ids: tuple[str, ...] = option((), values.parse_gpu_ids, Effect.RESOLVED)
    rdma: int | str = option(0, parse_rdma, Effect.RESOLVED)
    volumes: tuple[str, ...] = option((), parse_mounts, Effect.REBUILD)
    ports: tuple[str, ...] = option((), parse_ports, Effect.RESOLVED)
    cpus: float = option(0.0, values.parse_cpus)
    memory: int = option(0, parse_size)
    shm_size: int = option(0, parse_size, Effect.REBUILD)
    disk_size: int = option(0, parse_size)
    quota: str = option(ENFORCE, values.choice(ENFORCE, BEST_EFFORT))
    ssh_keys: tuple[str, ...] = option((), parse_ssh_keys)
    keep_versions: int = option(0, values.parse_count)
    expires: str = option("", parse_expiry)
    idle_timeout: int = option(0, parse_duration)
    # Set by the first key and never cleared, so that revoking the last key needs no restart.
    login: bool = option(False, None, Effect.REBUILD)
    # Of an adopted container: its Docker name, the options it came with, and settings that we have no option for.
    adopted_from: str = option("", None)
    adopted_options: dict[str, Any] = option({}, None)
    adopted_settings: dict[str, Any] = option({}, None)

    @property
    def mounts(self) -> tuple[Mount, ...]:
        return tuple(map(parse_mount, self.volumes))

    @property
    def volume_names(self) -> frozenset[str]:
        return frozenset(mount.source for mount in self.mounts if not mount.is_host_path)

    @property
    def published(self) -> tuple[Port, ...]:
        ports = tuple(map(parse_port, self.ports))
        if self.login and all(port.inside != SSH for port in ports):
            return (Port(SSH), *ports)
        return ports

    @property
    def card_wish(self) -> tuple[object, ...]:
        return (self.gpus, self.gpu_model, self.gpu_ids)

    @property
    def terms(self) -> tuple[object, ...]:
        """What it was promised. A change of these undoes a reclaim."""
        return (*self.card_wish, self.expires, self.idle_timeout)

    def needs_rebuild_for(self, other: ContainerSpec) -> bool:
        return any(getattr(self, name) != getattr(other, name) for name in _REBUILDING)


@dataclass(frozen=True)
class VolumeSpec:
    size: int = option(0, parse_size)
    quota: str = option(ENFORCE, values.choice(ENFORCE, BEST_EFFORT))
    owner: str = option("", values.parse_text)


_REBUILDING = tuple(item.name for item in fields(ContainerSpec) if item.metadata["effect"] is Effect.REBUILD)


def parsers_of(kind: type[Any]) -> dict[str, values.Parser]:
    return {item.name: item.metadata["parse"] for item in fields(kind) if item.metadata["parse"]}


def thaw(stored: dict[str, Any]) -> dict[str, Any]:
    """Fields as JSON returned them, with tuples for its lists."""
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}


def shown(spec: ContainerSpec | VolumeSpec) -> dict[str, Any]:
    """The options in the form that an inventory has."""
    options = {}
    for name, parse in parsers_of(type(spec)).items():
        value = getattr(spec, name)
        if parse is parse_size:
            value = "default" if name == "shm_size" and not value else show_limit(value)
        elif parse is parse_duration:
            value = show_duration(value)
        elif parse is parse_expiry:
            value = value or "never"
        options[name] = list(value) if isinstance(value, tuple) else value
    return options


def changed_options(before: ContainerSpec | VolumeSpec, after: ContainerSpec | VolumeSpec) -> tuple[str, ...]:
    """One short phrase for each option that differs."""
    old, new = shown(before), shown(after)
    return tuple(
        name if isinstance(new[name], (list, dict)) else f"{name}: {old[name]} -> {new[name]}"
        for name in old
        if getattr(before, name) != getattr(after, name)
    )
