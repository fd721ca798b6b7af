"""What etcd holds about the fleet as a whole. docs/fleet.md describes the stored form."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .records import Ledger
from .spec import thaw

# The stages of a move. Only the source's copy may run in the first, and only the target's in the others.
COPYING, STARTING, ARRIVED = "copying", "starting", "arrived"


@dataclass(frozen=True)
class Move:
    source: str
    target: str
    uid: str
    stage: str = COPYING
    volumes: tuple[str, ...] = ()
    docker_volumes: tuple[str, ...] = ()
    fingerprints: dict[str, str] = field(default_factory=dict)  # Of the source's trees, when they were copied.


@dataclass(frozen=True)
class Placement:
    """The host on which a container may run."""

    host: str
    left: tuple[str, ...] = ()  # The hosts that it was moved away from.
    volumes: tuple[str, ...] = ()  # Those that went with it.
    move: Move | None = None

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Placement:
        return cls(**{**thaw(stored), "move": stored["move"] and Move(**thaw(stored["move"]))})


@dataclass(frozen=True)
class CardReading:
    uuid: str
    index: int
    model: str
    fault: str = ""
    container: str = ""  # Its holder when it was read.
    active: bool | None = None  # None if the card does not tell.
    utilization: int | None = None
    memory_used: int | None = None
    memory_total: int | None = None
    power_draw: float | None = None
    intruders: tuple[str, ...] = ()  # Processes and containers that use it and do not hold it.


@dataclass(frozen=True)
class Watch:
    """What the timer remembers of a container that holds cards."""

    subject: str  # The version and the terms that this is about. Others start afresh.
    idle_since: float | None = None
    reason: str = ""  # Why its cards are to be taken back. Empty until it is warned.
    warned: float = 0
    deadline: float = 0


@dataclass(frozen=True)
class Reading:
    """A host's latest sample. Each replaces the one before."""

    time: float
    interval: int
    address: str = ""
    driver_version: str | None = None
    driver_error: str = ""
    cards: tuple[CardReading, ...] = ()
    disk_used: int = 0
    disk_total: int = 0
    disks: dict[str, int] = field(default_factory=dict)  # Bytes by container, where a quota counts them.
    volumes: dict[str, int] = field(default_factory=dict)
    watches: dict[str, Watch] = field(default_factory=dict)
    usage: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # By day and owner: seconds held, and busy.
    unsent: tuple[dict[str, Any], ...] = ()  # Events that the webhook has not taken yet.

    def is_stale(self, now: float) -> bool:
        return now - self.time > max(3 * self.interval, 300)

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Reading:
        cards = tuple(CardReading(**thaw(card)) for card in stored["cards"])
        watches = {name: Watch(**watch) for name, watch in stored["watches"].items()}
        return cls(**{**thaw(stored), "cards": cards, "watches": watches})


@dataclass(frozen=True)
class Member:
    """One host of the fleet."""

    name: str
    ledger: Ledger = field(default_factory=Ledger)
    reading: Reading | None = None
    error: str = ""  # Why its keys cannot be read.
