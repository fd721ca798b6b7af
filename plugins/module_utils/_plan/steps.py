"""What a plan is made of. The same steps are applied, predicted by check mode and shown as the diff."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar, Union

from .._model.entries import ContainerEntry
from .._model.mounts import Mount
from .._model.records import ContainerRecord, Intent, VolumeRecord


@dataclass(frozen=True)
class ContainerStep:
    """No `after` is a removal. An intent is a new version. Anything else changes the container in place."""

    kind: ClassVar[str] = "container"
    entry: ContainerEntry
    before: ContainerRecord | None
    after: ContainerRecord | None
    changes: tuple[str, ...] = ()
    intent: Intent | None = None
    restarts: bool = False
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    warnings: tuple[str, ...] = ()
    makes_way: bool = False  # A stop that only lends its cards to a trade. A later step starts it again.
    carried: tuple[Mount, ...] = ()  # Undeclared Docker volumes that came with it from another host.

    @property
    def name(self) -> str:
        return self.entry.name


@dataclass(frozen=True)
class VolumeStep:
    kind: ClassVar[str] = "volume"
    name: str
    before: VolumeRecord | None
    after: VolumeRecord | None
    changes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


Step = Union[ContainerStep, VolumeStep]


@dataclass(frozen=True)
class Failure:
    kind: str  # container or volume
    name: str
    message: str


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...] = ()
    failures: tuple[Failure, ...] = ()
