"""The modules that see the whole fleet, and those that place its containers."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from .._engine import session
from .._engine.overview import overview
from .._engine.placing import decide, survey
from .._model.fleet_roster import parse_fleet
from .._plan.placement import Room
from .._system.etcd import Etcd
from .._system.fleet_store import FleetStore
from .declaring import DECLARATION, Declaration
from .module import LabModule, Result

SURVEY: dict[str, Any] = DECLARATION
PLACE: dict[str, Any] = {
    **{name: {"type": "raw"} for name in ("fleet_containers", "fleet_volumes", "defaults")},
    "rooms": {"type": "list", "elements": "dict", "required": True},
    "hosts": {"type": "list", "elements": "str", "required": True},
}


def fleet_info(module: LabModule) -> Result:
    return {"changed": False, **overview(module.config)}


def fleet_survey(module: LabModule) -> Result:
    declaration = Declaration.parse(module.options)
    with session.changing(module.config, check_mode=True) as run:
        declaration.set_policies(run)
        return {"changed": False, "room": asdict(survey(run, declaration.own, declaration.fleet))}


def fleet_place(module: LabModule) -> Result:
    options, config = module.options, module.config
    fleet = parse_fleet(options["fleet_containers"], options["fleet_volumes"], options["defaults"])
    rooms = [Room.parse(room) for room in options["rooms"]]
    store = FleetStore(Etcd(config), config.host)
    assignment, placed = decide(store, fleet, rooms, options["hosts"], writes=not module.check_mode)
    result = {"changed": bool(placed), "placed": placed, "placement": {**asdict(assignment), "decided_by": config.host}}
    if placed and module._diff:
        result["diff"] = {"prepared": "\n".join(f"place {name} on {host}" for name, host in placed.items())}
    return result
