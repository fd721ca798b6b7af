"""Whole playbook runs over SSH for 50 containers: ours, a docker_container loop, and a play that only pings."""

from __future__ import annotations

import json
import time
from pathlib import Path
from statistics import median

from extensions.molecule.shared.rig import Rig
from tests.rig.cache import cached
from tests.rig.shell import VENV, RigError, link, run

COUNT, RUNS = 50, 7
IMAGE = "gpulab-test/busybox"
PEER_PACKAGE = "ansible==12.*"  # The community package for ansible-core 2.19.
OURS = {"lab_containers": [{"name": f"c{number}", "image": IMAGE, "ports": [22]} for number in range(COUNT)]}
PEER = {
    "name": "p{{ item }}",
    "image": IMAGE,
    "command": ["sleep", "2147483647"],
    "init": True,
    "restart_policy": "unless-stopped",
    "published_ports": ["{{ 30000 + item }}:22"],
}


def measure(rig: Rig) -> dict[str, float]:
    _install_peer(rig)
    ping = _play(rig, "ping", {"ansible.builtin.ping": None})
    loop = _play(
        rig,
        "loop",
        {
            "community.docker.docker_container": PEER,
            "loop": list(range(COUNT)),
            "vars": {"ansible_python_interpreter": "/opt/gpulab/venv/bin/python"},  # It has requests.
        },
    )
    _timed(rig, ping)  # Opens the SSH connection that all runs share.
    try:
        figures = {"loop, creating": _timed(rig, loop, changes=True), "loop, unchanged": _timed(rig, loop)}
        _check_running(rig)
        rig.run("docker ps -aq | xargs docker rm --force")
        figures["creating"] = _timed(rig, "apply", changes=True)
        _check_running(rig)
        pairs = [(_timed(rig, "apply"), _timed(rig, ping)) for _run in range(RUNS)]
    finally:
        rig.module("gpu_roster", {"undeclared": "remove"})
    return {**figures, "unchanged": median(pair[0] for pair in pairs), "ping": median(pair[1] for pair in pairs)}


def _install_peer(rig: Rig) -> None:
    def download(directory: Path) -> None:
        run(VENV / "bin/pip", "install", "--no-deps", "--no-compile", "--target", directory, PEER_PACKAGE)

    # Ansible looks for collections beside a playbook.
    home = cached("community", PEER_PACKAGE, download) / "ansible_collections/community"
    for name in ("docker", "library_inventory_filtering_v1"):
        link(rig.dir / "peers/collections/ansible_collections/community" / name, home / name)


def _play(rig: Rig, name: str, task: dict[str, object]) -> Path:
    path = rig.dir / f"peers/{name}.yml"
    path.write_text(json.dumps([{"hosts": "gpu_hosts", "become": True, "gather_facts": False, "tasks": [task]}]))
    return path


def _timed(rig: Rig, playbook: str | Path, changes: bool = False) -> float:
    began = time.perf_counter()
    result = rig.playbook(playbook, OURS if playbook == "apply" else None)
    seconds = time.perf_counter() - began
    if bool(result.changed["lab1"]) != changes:
        raise RigError(f"{playbook} should have changed {'something' if changes else 'nothing'}:\n{result.stdout}")
    return seconds


def _check_running(rig: Rig) -> None:
    if len(rig.out("docker ps -q").split()) != COUNT:
        raise RigError(f"There are not {COUNT} containers running.")
