"""The modules that declare containers and volumes. Values arrive raw, for our parsers to see as YAML gave them."""

from __future__ import annotations

from typing import Any

from .._engine.applying import apply_roster
from .._model.entries import CONTAINER_OPTIONS, parse_container, parse_volume
from .._model.roster import Roster, parse_roster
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
ROSTER: dict[str, Any] = {
    **{name: {"type": "raw"} for name in ("containers", "volumes", "defaults", "users")},
    "undeclared": {"type": "str", "choices": ["keep", "stop", "remove"], "default": "keep"},
    "defer_long_work": {"type": "bool", "default": False},
}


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
    defer = options.pop("defer_long_work")
    declared = parse_roster(**options)
    with module.changing() as run:
        undeclared = sorted(run.ledger.containers.keys() - {entry.name for entry in declared.containers})
        report = apply_roster(run, declared, defer)
        names = [entry.name for entry in declared.containers] + (undeclared if declared.undeclared != "keep" else [])
        return {
            **outcome(run, report, module._diff),
            "containers": [container_result(run, report, name) for name in names],
            "volumes": [volume_result(run, report, entry.name, measure=False) for entry in declared.volumes],
            "undeclared": undeclared,
            "failures": [{"kind": item.kind, "name": item.name, "msg": item.message} for item in report.failures],
            "long_work": report.long_work,
        }
