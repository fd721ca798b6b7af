"""Which host each container of the fleet goes to. One that has a host keeps it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._model.entries import ContainerEntry
from .._model.errors import LabError
from .._model.fleet import Placement
from .._model.fleet_roster import FleetRoster
from .._model.ports import host_socket
from .._model.spec import ABSENT, STOPPED, ContainerSpec, thaw
from .._model.values import ALL
from .rehearsal import Wiring, check_vfs


@dataclass(frozen=True)
class Room:
    """What a host has, and what is left on it once everything that is already bound to it is applied."""

    host: str
    containers: tuple[str, ...] = ()
    volumes: tuple[str, ...] = ()
    surveyed: bool = False  # Of a host that is not in this run, only the two lists above are known.
    in_service: bool = True
    cards: dict[str, str] = field(default_factory=dict)  # The model of each usable card, by UUID.
    free: tuple[str, ...] = ()
    sockets: tuple[str, ...] = ()  # Host ports that are taken.
    load: int = 0  # How many containers it will have.
    unfit: dict[str, str] = field(default_factory=dict)  # Why an entry cannot run here, apart from cards and ports.
    wiring: Wiring | None = None  # Only if it has VFs, and an entry of the fleet asks for some.

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> Room:
        return cls(**{**thaw(stored), "wiring": stored["wiring"] and Wiring.load(stored["wiring"])})


@dataclass
class Assignment:
    containers: dict[str, str] = field(default_factory=dict)  # The host of each.
    volumes: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # By container.


def place(
    fleet: FleetRoster, placements: Mapping[str, Placement], rooms: Sequence[Room], hosts: Collection[str]
) -> Assignment:
    """`hosts` are those of the inventory, and `rooms` those that etcd or this run knows."""
    placer = _Placer(fleet, rooms, hosts)
    waiting = []
    for entry in fleet.roster.containers:
        try:
            host = placer.home_of(entry, placements.get(entry.name))
            if host:
                placer.bind([entry], host)
            elif entry.state != ABSENT:
                waiting.append(entry)
        except LabError as error:
            placer.result.failures[entry.name] = str(error)
    # The largest go first, since the small ones fit into what those leave.
    for group in sorted(placer.groups(waiting), key=lambda group: -sum(map(_size, group))):
        try:
            placer.choose(group)
        except LabError as error:
            placer.result.failures.update({entry.name: str(error) for entry in group})
    for name in placer.shared:
        owners = placer.hosts_with(name)
        if len(owners) == 1:
            placer.result.volumes.setdefault(name, owners[0])
    return placer.result


class _Placer:
    def __init__(self, fleet: FleetRoster, rooms: Sequence[Room], hosts: Collection[str]) -> None:
        self.pins, self.hosts = fleet.pins, hosts
        self.shared = {entry.name for entry in fleet.roster.volumes}
        self.rooms = {room.host: room for room in sorted(rooms, key=lambda room: room.host)}
        self.entries = fleet.roster.containers
        self.newcomers: dict[str, set[str]] = {room.host: set() for room in rooms}
        self.result = Assignment()

    def hosts_with(self, volume: str) -> list[str]:
        if volume in self.result.volumes:
            return [self.result.volumes[volume]]
        return [room.host for room in self.rooms.values() if volume in room.volumes]

    def home_of(self, entry: ContainerEntry, placement: Placement | None) -> str:
        name, pin = entry.name, self.pins.get(entry.name, "")
        found = [room.host for room in self.rooms.values() if name in room.containers]
        if pin and pin not in self.hosts:
            raise LabError(f"{name} names the host {pin}, which is not in gpu_hosts ({', '.join(self.hosts)}).")
        if placement and placement.move:
            move = placement.move
            if pin not in ("", placement.host):
                raise LabError(f"{name} is being moved to {move.target}. Run gpulab.core.move again to finish that.")
            return placement.host
        if len(found) > 1 or (placement and found and found != [placement.host]):
            places = " and ".join(sorted({*found, *([placement.host] if placement else [])}))
            raise LabError(
                f"The name {name} is in use on {places}, and nothing was done to either. "
                "Remove the container that is not needed with gpu_container, or choose another name."
            )
        # A placement that never became a container gives way to a host that is named.
        home = found[0] if found else placement.host if placement and (placement.left or not pin) else ""
        if home and pin not in ("", home):
            raise LabError(
                f"{name} is declared with host: {pin}, but it is on {home}, with its files. Set host: {home}, or carry "
                f"it over with the playbook gpulab.core.move (-e move_container={name} -e move_to={pin})."
            )
        return home or pin

    def bind(self, group: Sequence[ContainerEntry], host: str) -> None:
        volumes = {name: entry for entry in group if entry.state != ABSENT for name in _spec(entry).volume_names}
        for name in sorted(volumes.keys() & self.shared):
            others = self.hosts_with(name)
            if others and host not in others:
                raise LabError(
                    f"{volumes[name].name} is on {host}, but its volume {name} is on {others[0]}. "
                    "Containers that share a volume must be on one host."
                )
        self.result.volumes.update(dict.fromkeys(volumes.keys() & self.shared, host))
        self.result.containers.update({entry.name: host for entry in group})

    def groups(self, entries: Sequence[ContainerEntry]) -> list[list[ContainerEntry]]:
        """Containers that share a volume of the fleet go to one host."""
        groups: list[tuple[set[str], list[ContainerEntry]]] = []
        for entry in entries:
            volumes, members = self.shared & _spec(entry).volume_names, [entry]
            for other in [group for group in groups if group[0] & volumes]:
                groups.remove(other)
                volumes, members = volumes | other[0], other[1] + members
            groups.append((volumes, members))
        return [members for volumes, members in groups]

    def choose(self, group: Sequence[ContainerEntry]) -> None:
        names = " and ".join(entry.name for entry in group)
        strangers = [host for host in self.hosts if host not in self.rooms]
        if strangers:
            raise LabError(
                f"{names} cannot be placed, because etcd has no record of {', '.join(strangers)}, where it may be "
                "already. Apply to that host too, or give the entry a host."
            )
        options, reasons = [], []
        for room in self.rooms.values():
            try:
                options.append((room, self._after(group, room)))
            except LabError as error:
                reasons.append(f"{room.host} {error}")
        if not options:
            asked = ", ".join(map(_describe, group))
            wanted = "cards or VFs" if any(_spec(entry).rdma for entry in group) else "cards"
            raise LabError(f"No host has room for {asked}: {'; '.join(reasons)}. Ask for less, or free some {wanted}.")

        def rank(option: tuple[Room, Room]) -> tuple[bool, int, int]:
            before, after = option
            if len(after.free) == len(before.free):
                return (bool(before.cards) and len(before.free) == len(before.cards), 0, before.load)
            return (len(before.free) == len(before.cards), len(after.free), before.load)

        best = min(options, key=rank)[1]
        self.bind(group, best.host)
        self.rooms[best.host] = best
        self.newcomers[best.host].update(entry.name for entry in group)

    def _after(self, group: Sequence[ContainerEntry], room: Room) -> Room:
        """Raises LabError with the rest of a sentence about the host."""
        if not room.surveyed:
            raise LabError("is not in this run")
        if not room.in_service:
            raise LabError("is out of service")
        free, sockets = list(room.free), set(room.sockets)
        for entry in sorted(group, key=lambda entry: (not _spec(entry).gpu_ids, -_size(entry))):
            spec = _spec(entry)
            if entry.name in room.unfit:
                raise LabError(room.unfit[entry.name])
            for name in sorted(spec.volume_names):
                owners = self.hosts_with(name)
                if room.host not in owners and (owners or name not in self.shared):
                    raise LabError(f"lacks the volume {name}" + ("" if owners else " (see lab_fleet_volumes)"))
            named = {host_socket(port.inside, port.host) for port in spec.published if port.host}
            if named & sockets:
                raise LabError(f"has port {min(named & sockets)} in use")
            sockets |= named
            taken = _cards(spec, room, list(room.cards) if entry.state == STOPPED else free)
            free = free if entry.state == STOPPED else [uuid for uuid in free if uuid not in taken]
        names = self.newcomers[room.host] | {entry.name for entry in group}
        check_vfs([entry for entry in self.entries if entry.name in names], room.wiring)
        return replace(room, free=tuple(free), sockets=tuple(sockets), load=room.load + len(group))


def _cards(spec: ContainerSpec, room: Room, free: Sequence[str]) -> list[str]:
    if not spec.gpus:
        return []
    suitable = [uuid for uuid, model in room.cards.items() if spec.gpu_model.lower() in model.lower()]
    if spec.gpu_ids or spec.gpus == ALL:
        wanted = list(spec.gpu_ids or suitable)
        if wanted and set(wanted) <= set(free) & set(suitable):
            return wanted
    else:
        pools: dict[str, list[str]] = {}
        for uuid in suitable:
            pools.setdefault(room.cards[uuid], []).extend([uuid] if uuid in free else [])
        enough = [pool for pool in pools.values() if len(pool) >= int(spec.gpus)]
        if enough:
            return min(enough, key=len)[: int(spec.gpus)]
    counts = Counter(room.cards[uuid] for uuid in room.free)
    raise LabError(f"has {', '.join(f'{count} {model}' for model, count in counts.items()) or 'no card'} free")


def _spec(entry: ContainerEntry) -> ContainerSpec:
    return ContainerSpec(**entry.options)


def _size(entry: ContainerEntry) -> int:
    gpus = entry.options.get("gpus", 0)
    return 1000 if gpus == ALL else int(gpus)


def _describe(entry: ContainerEntry) -> str:
    spec = _spec(entry)
    more = "".join(f", {name}: {getattr(spec, name)}" for name in ("gpu_model", "rdma") if getattr(spec, name))
    return f"{entry.name} (gpus: {spec.gpus}{more})"
