"""The commands behind the OCI runtime wrapper, its two hooks and the boot unit."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from typing import Any

from .._model.errors import LabError
from . import attaching, creating, homing, layout, leases, verbs
from .layout import Vf

DIRECTORY = "/opt/gpulab/rdma"
COMMAND = f"{DIRECTORY}/gpulab-rdma"
POSTSTOP = f"{DIRECTORY}/poststop"


def main(arguments: Sequence[str]) -> int:
    commands = {"prepare": prepare, "attach": attach, "restore": restore, "create": create}
    if not arguments or arguments[0] not in commands:
        sys.stderr.write("Usage: gpulab-rdma create | restore\n")
        return 2
    try:
        commands[arguments[0]](arguments[1:])
    except (LabError, OSError) as error:
        message = f"gpulab-rdma: {error}"
        sys.stderr.write(f"{message}\n")
        if log := _option(arguments, "--log"):  # Where containerd looks for the reason of a runtime's failure.
            with open(log, "ab") as stream:
                stream.write(json.dumps({"level": "error", "msg": message}).encode() + b"\n")
        return 1
    return 0


def prepare(runc_arguments: Sequence[str]) -> None:
    """Before `runc create`: add the hooks and the device rules to the bundle."""
    bundle = _option(runc_arguments, "--bundle") or "."
    path = os.path.join(bundle, "config.json")
    with open(path, "rb") as stream:
        config = json.load(stream)
    extend(config, bundle, layout.granted_to(runc_arguments[-1]))
    with open(path, "wb") as stream:
        stream.write(json.dumps(config, separators=(",", ":")).encode())


def extend(config: dict[str, Any], bundle: str, vfs: Sequence[Vf]) -> None:
    if not any(item["type"] == "network" and not item.get("path") for item in config["linux"]["namespaces"]):
        raise LabError("a container needs a network namespace of its own for VFs.")
    root = os.path.join(os.path.abspath(bundle), config["root"]["path"])
    hooks = config["hooks"] = config.get("hooks") or {}
    hooks.setdefault("createRuntime", []).append({"path": COMMAND, "args": [COMMAND, "attach", root]})
    hooks.setdefault("poststop", []).append({"path": POSTSTOP, "args": [POSTSTOP]})
    config["linux"].setdefault("resources", {}).setdefault("devices", []).extend(verbs.cgroup_rules(vfs))


def attach(arguments: Sequence[str]) -> None:
    """The createRuntime hook. The container's mounts are made, and it has not changed its root yet."""
    state = json.load(sys.stdin)
    attaching.attach(
        layout.granted_to(state["id"]), state["id"], state["pid"], f"/proc/{state['pid']}/root{arguments[0]}"
    )


def restore(arguments: Sequence[str]) -> None:
    """After any stop: take back every VF whose container has ended, and repair those on the host."""
    problems = []
    for vf in layout.read_layout().vfs():
        lease = leases.read(vf.pci_address)
        if not lease.is_live if lease else homing.is_home(vf) and not homing.is_in_order(vf):
            try:
                homing.restore(vf)
            except LabError as error:
                problems.append(str(error))
    if problems:
        raise LabError("\n".join(problems))


def create(arguments: Sequence[str]) -> None:
    creating.create_all(layout.read_layout())


def _option(arguments: Sequence[str], name: str) -> str:
    return next((value for key, value in zip(arguments, arguments[1:]) if key == name), "")
