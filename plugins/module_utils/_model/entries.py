"""One request about a container or a volume, parsed from what an admin typed."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from . import values
from .errors import InvalidInput
from .records import Reclaim
from .spec import ABSENT, PAUSED, PRESENT, STARTED, STOPPED, ContainerSpec, VolumeSpec, parsers_of

SMALLEST_MEMORY = 6 << 20  # Docker's own floor.
MAX_KEPT_VERSIONS = 20


@dataclass(frozen=True)
class ContainerEntry:
    name: str
    options: dict[str, Any] = field(default_factory=dict)  # The fields of the spec that were given.
    complete: bool = False  # Whether an omitted option takes its default, rather than its recorded value.
    secrets: dict[str, str] | None = field(default=None, repr=False)
    state: str = STARTED
    pull: str = "missing"
    restart: bool = False
    interrupt_jobs: bool = False
    on_image_change: str = "fail"
    adopt: str = ""
    renew: bool = False
    # Not declarable: set by the timer, by a rollback, and for containers that a roster leaves out.
    reclaim: Reclaim | None = None
    rollback: Rollback | None = None
    undeclared: bool = False


@dataclass(frozen=True)
class Rollback:
    version: int
    image_id: str
    files_of: str = ""  # The directory whose files it is to have: a kept version's, or a snapshot's.


@dataclass(frozen=True)
class VolumeEntry:
    name: str
    options: dict[str, Any] = field(default_factory=dict)
    complete: bool = False
    state: str = PRESENT


def _parse_pull(value: object) -> str:
    if isinstance(value, bool):
        return "always" if value else "missing"
    return str(values.choice("missing", "always", "never")(value))


CONTAINER_OPTIONS = parsers_of(ContainerSpec)
CONTAINER_REQUESTS: dict[str, values.Parser] = {
    "name": values.parse_name,
    "state": values.choice(STARTED, PAUSED, STOPPED, ABSENT),
    "pull": _parse_pull,
    "restart": values.parse_flag,
    "interrupt_jobs": values.parse_flag,
    "on_image_change": values.choice("fail", "keep_files", "reset"),
    "adopt": values.parse_text,
    "renew": values.parse_flag,
}
VOLUME_OPTIONS = parsers_of(VolumeSpec)
VOLUME_REQUESTS: dict[str, values.Parser] = {"name": values.parse_name, "state": values.choice(PRESENT, ABSENT)}


def parse_container(raw: Mapping[str, Any], complete: bool = False) -> ContainerEntry:
    parsed, problems = parse_fields(raw, {**CONTAINER_REQUESTS, **CONTAINER_OPTIONS})
    options = {name: parsed.pop(name) for name in CONTAINER_OPTIONS if name in parsed}
    problems += _contradictions(options, parsed)
    if raw.get("name") is None:
        problems.append("name is missing.")
    if complete and raw.get("image") is None and parsed.get("state") != ABSENT and not parsed.get("adopt"):
        problems.append("image is missing. Give one here, or for all containers in lab_defaults.")
    if problems:
        raise InvalidInput(problems)
    if options.get("gpu_ids"):
        options["gpus"] = len(options["gpu_ids"])
    elif "gpus" in options:
        options["gpu_ids"] = ()
    secrets = values.parse_env(raw["secret_env"]) if "secret_env" in options else None
    return ContainerEntry(options=options, complete=complete, secrets=secrets, **parsed)


def parse_volume(raw: Mapping[str, Any], complete: bool = False) -> VolumeEntry:
    parsed, problems = parse_fields(raw, {**VOLUME_REQUESTS, **VOLUME_OPTIONS})
    if raw.get("name") is None:
        problems.append("name is missing.")
    elif len(parsed.get("name", "..")) < 2:
        problems.append("name: Docker needs two characters or more in a volume's name.")
    if problems:
        raise InvalidInput(problems)
    options = {name: parsed.pop(name) for name in VOLUME_OPTIONS if name in parsed}
    return VolumeEntry(options=options, complete=complete, **parsed)


def parse_fields(raw: Mapping[str, Any], parsers: Mapping[str, values.Parser]) -> tuple[dict[str, Any], list[str]]:
    """The values that parsed, and the problems with the rest. A null counts as omitted."""
    parsed, problems = {}, []
    for key, value in raw.items():
        if key not in parsers:
            close = difflib.get_close_matches(str(key).lower(), parsers, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"The options are {', '.join(sorted(parsers))}."
            problems.append(f"{key} is not an option. {hint}")
        elif value is not None:
            try:
                parsed[key] = parsers[key](value)
            except InvalidInput as error:
                problems += [f"{key}: {problem}" for problem in error.problems]
    return parsed, problems


def _contradictions(options: Mapping[str, Any], request: Mapping[str, Any]) -> list[str]:
    problems = []
    uuids = options.get("gpu_ids")
    if uuids and options.get("gpus", len(uuids)) != len(uuids):
        problems.append(f"gpus is {options['gpus']}, but gpu_ids lists {len(uuids)}. Give one of the two.")
    if 0 < options.get("memory", 0) < SMALLEST_MEMORY:
        problems.append("memory: Docker needs at least 6M.")
    if options.get("keep_versions", 0) > MAX_KEPT_VERSIONS:
        problems.append(f"keep_versions: at most {MAX_KEPT_VERSIONS} can be kept. Use gpu_snapshot for more.")
    if request.get("restart") and request.get("state") in (STOPPED, ABSENT):
        problems.append(f"restart does not go with state: {request['state']}. Remove one of the two.")
    return problems
