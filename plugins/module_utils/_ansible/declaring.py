"""The modules that declare containers and volumes. Values arrive raw, for our parsers to see as YAML gave them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._engine.applying import apply_roster
from .._engine.policies import check_still_placed, declare_caps, declare_service
from .._engine.run import Run
from .._model.entries import CONTAINER_OPTIONS, parse_container, parse_fields, parse_volume
from .._model.errors import InvalidInput
from .._model.fleet_roster import FleetRoster, parse_fleet, with_share
from .._model.roster import Roster, parse_roster
from .._model.values import parse_gpu_ids
from .._plan.steps import Failure
from .module import LabModule, Result
from .results import container_result, outcome, volume_result

QUOTA = {"type": "str", "choices": ["enforce", "best_effort"]}
INTERRUPT_JOBS = {"type": "bool", "default": False}
ON_IMAGE_CHANGE = {"type": "str", "choices": ["fail", "keep_files", "reset"], "default": "fail"}

CONTAINER: dict[str, Any] = {
    **{name: {"type": "raw"} for name in CONTAINER_OPTIONS},
    **{name: {"type": "str"} for name in ("image", "owner", "gpu_model", "adopt")},
    "name": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["started", "paused", "stopped", "absent"], "default": "started"},
    "pull": {"type": "raw", "default": "missing"},
    "restart": {"type": "bool", "default": False},
    "renew": {"type": "bool", "default": False},
    "interrupt_jobs": INTERRUPT_JOBS,
    "on_image_change": ON_IMAGE_CHANGE,
    "quota": QUOTA,
    "secret_env": {"type": "raw", "no_log": True},
    "ssh_keys": {"type": "raw", "no_log": False},
}
VOLUME: dict[str, Any] = {
    "name": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "size": {"type": "raw"},
    "quota": QUOTA,
    "owner": {"type": "str"},
}
DECLARATION: dict[str, Any] = {
    **{name: {"type": "raw"} for name in ("containers", "volumes", "defaults", "users")},
    **{name: {"type": "raw"} for name in ("fleet_containers", "fleet_volumes", "gpus_out_of_service")},
    "undeclared": {"type": "str", "choices": ["keep", "stop", "remove"], "default": "keep"},
    "out_of_service": {"type": "bool"},
}
ROSTER: dict[str, Any] = {
    **DECLARATION,
    "placement": {"type": "dict", "default": {}},
    "defer_long_work": {"type": "bool", "default": False},
}


@dataclass(frozen=True)
class Declaration:
    """All that the inventory says to one host."""

    own: Roster
    fleet: FleetRoster
    out_of_service: bool | None
    gpus_out_of_service: tuple[str, ...] | None

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Declaration:
        shared = (options["defaults"], options["users"])
        own = parse_roster(options["containers"], options["volumes"], options["undeclared"], *shared)
        fleet = parse_fleet(options["fleet_containers"], options["fleet_volumes"], *shared)
        cards = {"gpus_out_of_service": options["gpus_out_of_service"]}
        parsed, problems = parse_fields(cards, dict.fromkeys(cards, parse_gpu_ids))
        if problems:
            raise InvalidInput(problems)
        return cls(own, fleet, options["out_of_service"], parsed.get("gpus_out_of_service"))

    def set_policies(self, run: Run) -> list[str]:
        return declare_caps(run, self.own.caps) + declare_service(run, self.out_of_service, self.gpus_out_of_service)

    def roster_for(self, host: str, placement: Mapping[str, Any]) -> Roster:
        containers, volumes = (
            {name for name, home in placement.get(kind, {}).items() if home == host}
            for kind in ("containers", "volumes")
        )
        return with_share(self.own, self.fleet, containers, volumes)


def container(module: LabModule) -> Result:
    entry = parse_container(module.options)
    with module.changing() as run:
        report = apply_roster(run, Roster(containers=(entry,)))
        return {**outcome(run, report, module._diff), "container": container_result(run, report, entry.name)}


def volume(module: LabModule) -> Result:
    entry = parse_volume(module.options)
    with module.changing() as run:
        report = apply_roster(run, Roster(volumes=(entry,)))
        return {**outcome(run, report, module._diff), "volume": volume_result(run, report, entry.name, measure=True)}


def roster(module: LabModule) -> Result:
    options = module.options
    declaration, placement = Declaration.parse(options), options["placement"]
    declared = declaration.roster_for(module.config.host, placement)
    with module.changing() as run:
        check_still_placed(run, placement.get("containers", {}))
        policies = declaration.set_policies(run)
        undeclared = sorted(run.ledger.containers.keys() - {entry.name for entry in declared.containers})
        report = apply_roster(run, declared, options["defer_long_work"])
        report.touched |= bool(policies)
        if placement.get("decided_by") == run.host.name:  # One host reports what has no host.
            report.failures += [Failure("container", name, why) for name, why in placement["failures"].items()]
        names = [entry.name for entry in declared.containers] + (undeclared if declared.undeclared != "keep" else [])
        return {
            **outcome(run, report, module._diff),
            "containers": [container_result(run, report, name) for name in names],
            "volumes": [volume_result(run, report, entry.name, measure=False) for entry in declared.volumes],
            "undeclared": undeclared,
            "failures": [{"kind": item.kind, "name": item.name, "msg": item.message} for item in report.failures],
            "policy_changes": policies,
            "long_work": report.long_work,
        }
