"""The containers and volumes that are declared for the fleet, and a host's share of them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from .errors import InvalidInput
from .roster import Roster, parse_roster


@dataclass(frozen=True)
class FleetRoster:
    roster: Roster = field(default_factory=Roster)
    pins: dict[str, str] = field(default_factory=dict)  # The host of each entry that names one.


def parse_fleet(containers: object, volumes: object, defaults: object = None, users: object = None) -> FleetRoster:
    pins = {}
    if isinstance(containers, (list, tuple)):
        entries = [dict(item) if isinstance(item, Mapping) else item for item in containers]
        for entry in entries:
            if isinstance(entry, dict) and (host := entry.pop("host", None)):
                pins[str(entry.get("name")).strip()] = str(host).strip()
        containers = entries
    try:
        roster = parse_roster(containers, volumes, defaults=defaults, users=users, one_host=False)
    except InvalidInput as error:
        raise InvalidInput(f"In the fleet's declaration: {problem}" for problem in error.problems) from None
    homeless = [entry.name for entry in roster.containers if entry.adopt and entry.name not in pins]
    if homeless:
        raise InvalidInput(f"container {name}: adopt needs host, to say where to look. Add it." for name in homeless)
    return FleetRoster(roster, pins)


def with_share(own: Roster, fleet: FleetRoster, containers: Collection[str], volumes: Collection[str]) -> Roster:
    """A host's own roster, and the named entries of the fleet's. No entry of the fleet counts as undeclared."""
    twice = [
        f"{kind} {name} is declared both for this host and for the fleet. Keep one."
        for kind, mine, shared in (
            ("container", own.containers, fleet.roster.containers),
            ("volume", own.volumes, fleet.roster.volumes),
        )
        for name in sorted({entry.name for entry in mine} & {entry.name for entry in shared})
    ]
    if twice:
        raise InvalidInput(twice)
    return replace(
        own,
        containers=own.containers + tuple(entry for entry in fleet.roster.containers if entry.name in containers),
        volumes=own.volumes + tuple(entry for entry in fleet.roster.volumes if entry.name in volumes),
        spared=own.spared | {entry.name for entry in fleet.roster.containers},
    )
