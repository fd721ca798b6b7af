"""A host's whole declaration."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .entries import ContainerEntry, VolumeEntry, parse_container, parse_fields, parse_volume
from .errors import InvalidInput
from .ports import host_socket, parse_port
from .spec import ABSENT, STOPPED
from .ssh_keys import parse_ssh_keys
from .values import Parser, as_list, parse_count

MAX_ENTRIES = 1000

Entry = TypeVar("Entry", ContainerEntry, VolumeEntry)


@dataclass(frozen=True)
class Roster:
    containers: tuple[ContainerEntry, ...] = ()
    volumes: tuple[VolumeEntry, ...] = ()
    undeclared: str = "keep"
    spared: frozenset[str] = frozenset()  # Containers that are left out, and still do not count as undeclared.
    caps: dict[str, int | None] = field(default_factory=dict)  # For each user that it lists.


@dataclass(frozen=True)
class User:
    ssh_keys: tuple[str, ...] = ()
    max_gpus: int | None = None


_USER_OPTIONS: dict[str, Parser] = {"ssh_keys": parse_ssh_keys, "max_gpus": parse_count}


def parse_roster(
    containers: object,
    volumes: object,
    undeclared: str = "keep",
    defaults: object = None,
    users: object = None,
    one_host: bool = True,
) -> Roster:
    """Raises InvalidInput with every problem of every entry."""
    problems: list[str] = []
    people = _parse_users(users, problems)
    shared = _mapping(defaults, "defaults", problems)

    def container(raw: Mapping[str, Any]) -> ContainerEntry:
        given = {key: value for key, value in raw.items() if value is not None or key not in shared}
        # An entry's way of asking for cards replaces the default's, and an adopted container has its own image.
        overridden = {"gpus", "gpu_ids"} if given.keys() & {"gpus", "gpu_ids"} else set()
        overridden |= {"image"} if given.get("adopt") else set()
        entry = parse_container({**{key: shared[key] for key in shared.keys() - overridden}, **given}, complete=True)
        keys = people.get(entry.options.get("owner", entry.name), User()).ssh_keys
        if keys:
            entry.options["ssh_keys"] = tuple(sorted({*keys, *entry.options.get("ssh_keys", ())}))
        return entry

    roster = Roster(
        _parse_list(containers, "container", container, problems),
        _parse_list(volumes, "volume", lambda raw: parse_volume(raw, complete=True), problems),
        undeclared,
        caps={name: user.max_gpus for name, user in people.items()},
    )
    problems += _clashes(roster.containers) if one_host else []
    if problems:
        raise InvalidInput(problems)
    return roster


def _mapping(raw: object, what: str, problems: list[str]) -> Mapping[str, Any]:
    if isinstance(raw, Mapping):
        return raw
    if raw:
        problems.append(f"{what} must be a mapping.")
    return {}


def _parse_users(raw: object, problems: list[str]) -> dict[str, User]:
    users = {}
    for name, details in _mapping(raw, "users", problems).items():
        parsed, found = parse_fields(_mapping(details, f"user {name}", problems), _USER_OPTIONS)
        problems += [f"user {name}: {problem}" for problem in found]
        users[str(name)] = User(**parsed)
    return users


def _parse_list(
    raw: object, kind: str, parse: Callable[[Mapping[str, Any]], Entry], problems: list[str]
) -> tuple[Entry, ...]:
    if raw and isinstance(raw, Mapping):
        problems.append(f"The {kind}s must be a list, not a mapping. Start each with '- name:'.")
        return ()
    items = as_list(raw or None)
    if len(items) > MAX_ENTRIES:
        raise InvalidInput(f"{len(items)} {kind}s are more than the {MAX_ENTRIES} that one host may declare.")
    entries = []
    for position, item in enumerate(items, start=1):
        if not isinstance(item, Mapping):
            problems.append(f"{kind} number {position} must be a mapping. Start it with '- name:'.")
            continue
        try:
            entries.append(parse(item))
        except InvalidInput as error:
            label = str(item.get("name") or f"number {position}")[:60]
            problems += [f"{kind} {label}: {problem}" for problem in error.problems]
    names = Counter(str(item["name"]).strip() for item in items if isinstance(item, Mapping) and item.get("name"))
    problems += [f"{kind} {name} is declared {count} times. Keep one." for name, count in names.items() if count > 1]
    return tuple(entries)


def _clashes(entries: tuple[ContainerEntry, ...]) -> list[str]:
    askers: dict[str, list[str]] = {}
    for entry in entries:
        if entry.state == ABSENT:
            continue
        ports = map(parse_port, entry.options.get("ports", ()))
        wanted = [f"host port {host_socket(port.inside, port.host)}" for port in ports if port.host]
        wanted += entry.options.get("gpu_ids", ()) if entry.state != STOPPED else ()
        wanted += [f"the Docker container {entry.adopt}"] if entry.adopt else []
        for thing in wanted:
            askers.setdefault(thing, []).append(entry.name)
    return [
        f"{' and '.join(names)} each ask for {thing}. Only one can have it."
        for thing, names in askers.items()
        if len(names) > 1
    ]
