"""Who got which GPUs and ports, as the lab role prints it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..module_utils._model.tables import table


def roster_table(host: str, roster: Mapping[str, Any], ssh_dir: Path) -> str:
    containers = [container for container in roster["containers"] if container["state"] != "absent"]
    if not containers:
        return f"{host}: no containers are declared."
    header = ("CONTAINER", "OWNER", "STATE", "IN DOCKER", "GPUS", "PORTS", "LOGIN")
    lines = table([header, *map(_row, containers)])
    left_out = [name for name in roster["undeclared"] if all(item["name"] != name for item in roster["containers"])]
    if left_out:
        lines.append(f"Not declared, and left alone: {', '.join(left_out)}")
    if any(container["ssh"] for container in containers):
        lines.append(f"Each owner's ssh_config and known_hosts are in {ssh_dir}")
    return "\n  ".join([f"{host}:", *lines])


def _row(container: Mapping[str, Any]) -> tuple[str, ...]:
    ssh = container["ssh"]
    return (
        container["name"],
        container["owner"] or "-",
        container["state"],
        container["docker_name"],
        ",".join(str(card["index"]) for card in container["gpus"]) or "-",
        " ".join(f"{number}->{inside}" for inside, number in container["ports"].items()) or "-",
        f"ssh -p {ssh['port']} {ssh['user']}@{ssh['host']}" if ssh else "-",
    )
