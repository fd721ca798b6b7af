"""Each operation, interrupted before and after each of its writes. One more run must leave what a clean one does."""

import json
import os
import random
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest
from shared.gpu_lab import BUSYBOX, DOCKER_ROOT, uuids

SABOTEUR = (Path(__file__).parents[1] / "saboteur.py").read_text()
ME = {"name": "me", "image": BUSYBOX, "gpus": 1, "ports": [22], "volumes": ["data:/data"]}
SNAPSHOT = {"container": "me", "name": "safe"}


@dataclass(frozen=True)
class Operation:
    module: str
    args: dict
    writes: int
    thesis: str = "second draft"  # What /thesis holds afterwards.
    keeps: int = 0
    earlier: tuple = ()  # A call between the first draft and the second.


OPERATIONS = {
    "create": Operation("gpu_container", {**ME, "name": "you"}, 4),
    "change": Operation("gpu_container", {"name": "me", "gpus": 3}, 6),
    "keep": Operation("gpu_container", {"name": "me", "gpus": 3}, 6, keeps=1),
    "stop": Operation("gpu_container", {"name": "me", "state": "stopped"}, 2),
    "delete": Operation("gpu_container", {"name": "me", "state": "absent"}, 4),
    "resize": Operation("gpu_volume", {"name": "data", "size": "1G", "quota": "best_effort"}, 1),
    "snapshot": Operation("gpu_snapshot", SNAPSHOT, 5),
    "restore": Operation(
        "gpu_snapshot", {**SNAPSHOT, "state": "restored"}, 6, "first draft", earlier=("gpu_snapshot", SNAPSHOT)
    ),
    "rollback": Operation(
        "gpu_container_rollback",
        {"name": "me", "version": 0, "files": True},
        6,
        "first draft",
        keeps=3,
        earlier=("gpu_container", {"name": "me", "gpus": 2}),
    ),
}
EVERY = [
    (name, fault, point)
    for name, operation in OPERATIONS.items()
    for fault in ("kill", "outage", "drop")
    for point in range(2 * operation.writes)
]
# On either side of the swap of the disks, and the commit whose reply is lost.
CRITICAL = [("change", "kill", 5), ("change", "kill", 6), ("restore", "kill", 6), ("change", "drop", 11)]
CHOSEN = EVERY if os.environ.get("GPULAB_FAULTS") == "all" else CRITICAL + random.Random(1).sample(EVERY, 6)


def sabotage(lab, module, args, fault, point):
    job = {"command": lab.rig.module_command(module), "args": args, "fault": fault, "point": point}
    return json.loads(lab.rig.out(f"python3 -c {shlex.quote(SABOTEUR)}", stdin=json.dumps(job)))


def prepare(lab, operation):
    lab.call("gpu_roster", containers=[{**ME, "keep_versions": operation.keeps}], volumes=[{"name": "data"}])
    write = "docker exec $(docker ps -q) sh -c 'echo {} > /thesis; echo results > /data/results'"
    if operation.earlier:
        lab.rig.run(write.format("first draft"))
        lab.call(operation.earlier[0], **operation.earlier[1])
    lab.rig.run(write.format("second draft"))


def assert_sound(lab, thesis):
    """No file is lost, nothing is held twice or leaked, one version runs, and etcd agrees with Docker."""
    containers = lab.call("gpu_container_info")["containers"]
    expected, claims = {}, {}
    for container in containers:
        name, running = container["name"], container["state"] == "started"
        assert container["drift"] == []
        expected[container["docker_name"]] = running
        expected.update({f"{name}-{number}": False for number in container["kept_versions"]})
        held = [*(f"gpu/{uuid}" for uuid in uuids(container)), f"port/{container['ports']['22/tcp']}/tcp"]
        assert not claims.keys() & set(held)
        claims.update(dict.fromkeys(held, name))
        assert not running or lab.visible_cards(container["docker_name"]) == uuids(container)
        if name == "me":
            assert lab.rig.out(f"docker cp {container['docker_name']}:/thesis - | tar xO") == thesis
    assert {name: state == "running" for name, state in lab.in_docker().items()} == expected
    assert lab.claims() == claims
    litter = f"ls -d {DOCKER_ROOT}/gpulab/scratch/* {DOCKER_ROOT}/overlay2/*/gpulab-restore"
    assert lab.rig.out(f"cat {DOCKER_ROOT}/gpulab/volumes/data/data/results; {litter}", check=False) == "results"
    return [container["name"] for container in containers]


@pytest.mark.parametrize(("name", "fault", "point"), CHOSEN)
def test_an_interrupted_operation_is_completed_by_the_next_run(lab, name, fault, point):
    operation = OPERATIONS[name]
    prepare(lab, operation)
    assert sabotage(lab, operation.module, operation.args, fault, point)["passed"] > point
    lab.call(operation.module, check_mode=True, **operation.args)
    lab.call(operation.module, **operation.args)
    assert assert_sound(lab, operation.thesis) == {"create": ["me", "you"], "delete": []}.get(name, ["me"])


@pytest.mark.parametrize("name", OPERATIONS if CHOSEN is EVERY else ["change"])
def test_the_list_of_points_is_complete(lab, name):
    operation = OPERATIONS[name]
    prepare(lab, operation)
    outcome = sabotage(lab, operation.module, operation.args, "kill", None)
    assert outcome["passed"] == 2 * operation.writes and outcome["result"]["changed"]


@pytest.mark.parametrize("second", range(6) if CHOSEN is EVERY else [3])
def test_a_recovery_that_is_killed_is_recovered(lab, second):
    change = OPERATIONS["change"]
    prepare(lab, change)
    for point in (6, second):
        assert sabotage(lab, change.module, change.args, "kill", point)["result"] is None
    assert lab.call("gpu_container", name="me")["container"]["version"] == 1
    assert assert_sound(lab, change.thesis) == ["me"]


@pytest.mark.parametrize("point", [5, 6])
def test_etcd_wiped_in_the_middle_of_a_handover_loses_nothing(lab, point):
    change = OPERATIONS["change"]
    prepare(lab, change)
    sabotage(lab, change.module, change.args, "kill", point)
    lab.etcdctl("del --prefix /gpulab/")
    result = lab.call("gpu_roster", containers=[{**ME, "gpus": 3}], volumes=[{"name": "data"}])
    assert result["containers"][0]["docker_name"] == "me-1" and result["volumes"][0]["changes"] == []
    assert assert_sound(lab, change.thesis) == ["me"]


def test_removing_the_container_that_has_the_disk_is_reported_and_no_empty_one_starts(lab):
    change = OPERATIONS["change"]
    prepare(lab, change)
    sabotage(lab, change.module, change.args, "kill", 6)
    lab.rig.run("docker rm me-1")
    assert "LOST" in lab.refused("gpu_container", name="me")
    assert lab.in_docker() == {"me-0": "exited"}


def test_files_written_to_the_emptied_container_are_set_aside_and_survive_a_wipe(lab):
    change = OPERATIONS["change"]
    prepare(lab, change)
    sabotage(lab, change.module, change.args, "kill", 6)
    lab.rig.run("docker start me-0; docker exec me-0 sh -c 'echo notes > /notes'")
    lab.container("me")
    lab.etcdctl("del --prefix /gpulab/")
    lab.call("gpu_roster", containers=[{**ME, "gpus": 3}])
    (aside,) = lab.in_docker().keys() - {"me-1"}
    assert lab.rig.out(f"docker cp {aside}:/notes - | tar xO") == "notes"
    assert lab.sh("me-1", "cat /thesis") == change.thesis
