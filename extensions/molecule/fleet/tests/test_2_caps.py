from __future__ import annotations

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from fleet_lab import BUSYBOX, FILES, clear, container, ok, refusal
from shared.rig import Rig

RIVALS = ("lab1", "lab2")


@pytest.fixture(scope="module", autouse=True)
def one_card_left(rig: Rig) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: clear(rig, host), rig.hosts))
    first = {"name": "first", "image": BUSYBOX, "gpus": 1, "owner": "racer"}
    ok(rig.module("gpu_roster", {"users": {"racer": {"max_gpus": 2}}, "containers": [first]}, "lab3"))


def test_one_of_two_hosts_gets_the_last_card_in_each_of_50_rounds(rig: Rig) -> None:
    command, script = f"python3 - 50 {uuid.uuid4().hex}", (FILES / "race.py").read_text()
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda host: json.loads(rig.out(command, host, script)), RIVALS)
    assert [mine + theirs for mine, theirs in zip(first, second)] == [1] * 50


def test_the_cap_binds_modules_that_run_in_parallel_and_check_mode_knows_it(rig: Rig) -> None:
    entry = {"name": "second", "image": BUSYBOX, "gpus": 1, "owner": "racer"}
    with ThreadPoolExecutor() as pool:
        results = dict(zip(RIVALS, pool.map(lambda host: rig.module("gpu_container", entry, host), RIVALS)))
    (loser,) = (host for host in RIVALS if results[host].get("failed"))
    assert "racer may hold 2 in the fleet and has 2" in results[loser]["msg"]
    assert rig.out("docker ps -aq", loser) == ""
    assert "first on lab3: 1" in refusal(rig.module("gpu_container", entry, loser, check_mode=True))
    container(rig, "lab3", "first", state="stopped")
    assert len(container(rig, loser, **{**entry, "name": "third"})["gpus"]) == 1
    # Neither the full cap, nor that another container has its card now, keeps a stopped one from being removed.
    container(rig, "lab3", "heir", image=BUSYBOX, gpus="all")
    container(rig, "lab3", "first", state="absent")
