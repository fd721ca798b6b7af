from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import pytest
from fleet_lab import BUSYBOX, DEBIAN, FILES, clear, container, containers, etcd_delete, log_in, ok, public_key, refusal
from shared.rig import Rig

PAIR = ("lab1", "lab2")

FILL = r"""set -e
rm /etc/issue; rm -r /usr/share/base-files; mkdir /usr/share/base-files; echo new > /usr/share/base-files/only
for top in /root /data; do
    cd $top; mkdir -m 2750 project; echo weights > project/model; ln project/model again; chown 12:34 project/model
    ln -s /etc outside; mkfifo pipe; touch "$(printf 'odd\377\nname')"; setfattr -n user.note -v kept again
    cp /bin/true capable; setcap cap_net_raw+ep capable
    truncate -s 64M sparse; echo end >> sparse
done"""
LIST = r"""cd /; paths="root data etc/issue* usr/share/base-files"
find $paths -printf '%p %y %m %U %G %T@ %l\n' -type f -printf '%p %n %s\n' | sort
find $paths -type f -exec md5sum {} + | sort; getfattr -hd -m - root/again data/again root/capable data/capable
echo $TOKEN"""


def inside(rig: Rig, host: str, name: str, script: str) -> str:
    return rig.out(f"docker exec -i $(docker ps -qf name=^{name}-) sh", host, script)


def running(rig: Rig, name: str) -> list[str]:
    return [host for host in PAIR if rig.out(f"docker ps -qf name=^{name}-", host)]


def step(rig: Rig, host: str, dies_at: str = "", **arguments: Any) -> dict[str, Any]:
    if not dies_at:
        return rig.module("fleet_move", arguments, host)
    rig.run("rm -f /run/died; cat > /run/dying.py", host, (FILES / "dying.py").read_text())
    command = f"{rig.module_command('fleet_move').partition(' -m ')[0]} /run/dying.py {dies_at}"
    return json.loads(rig.out(command, host, json.dumps({"ANSIBLE_MODULE_ARGS": arguments}), check=False) or "{}")


def copy(rig: Rig, name: str, target: str, sender_dies: str = "", receiver_dies: str = "") -> dict[str, Any]:
    """The playbook's steps, without the last."""
    found = ok(step(rig, target, step="locate", name=name))
    sent = ok(step(rig, found["source"], sender_dies, step="send", name=name, peer=found["peer"]))
    return step(rig, target, receiver_dies, step="receive", name=name, peer=sent["peer"])


@pytest.fixture(scope="module", autouse=True)
def empty_hosts(rig: Rig) -> None:
    for host in PAIR:
        clear(rig, host)


def test_a_container_arrives_with_all_that_it_had(rig: Rig, tmp_path: Path) -> None:
    entry = {"name": "thesis", "image": DEBIAN, "gpus": 2, "volumes": ["data:/data"], "owner": "mover"}
    entry.update(ssh_keys=[public_key(tmp_path)], secret_env={"TOKEN": "very-secret"})
    roster = {"containers": [entry], "volumes": [{"name": "data"}], "users": {"mover": {"max_gpus": 2}}}
    host_key = ok(rig.module("gpu_roster", roster, "lab1"))["containers"][0]["ssh"]["host_key"]
    inside(rig, "lab1", "thesis", FILL)
    ok(rig.module("gpu_snapshot", {"container": "thesis", "name": "draft"}, "lab1"))
    before = inside(rig, "lab1", "thesis", LIST)
    assert "very-secret" in before and "security.capability" in before and "etc/issue f" not in before

    asked = {"move_container": "thesis", "move_to": "lab2"}
    assert "thesis fits on lab2" in rig.playbook("move", asked, ["--check"]).stdout
    assert running(rig, "thesis") == ["lab1"]
    assert "very-secret" not in rig.playbook("move", asked, ["-v"]).stdout

    assert inside(rig, "lab2", "thesis", LIST) == before
    assert int(inside(rig, "lab2", "thesis", "du -k /root/sparse").split()[0]) < 8192
    (moved,) = ok(rig.module("gpu_container_info", {}, "lab2"))["containers"]
    assert (len(moved["gpus"]), [item["name"] for item in moved["snapshots"]]) == (2, ["draft"])
    log_in(rig, tmp_path, moved["ssh"], host_key)
    assert rig.out("docker ps -aq; docker volume ls -q; ls /var/lib/gpulab/logins", "lab1") == ""

    message = refusal(rig.module("gpu_roster", roster, "lab1"))
    assert "container thesis was moved from lab1 to lab2" in message and "volume data was moved" in message
    assert rig.out("docker ps -aq; docker volume ls -q", "lab1") == ""
    assert not ok(rig.module("gpu_roster", {"undeclared": "remove"}, "lab2"))["changed"]
    assert not ok(rig.module("gpu_roster", roster, "lab2"))["changed"]

    etcd_delete(rig, "/gpulab/v1/fleet/placements/thesis")
    assert "container thesis was moved from lab1 to lab2" in refusal(rig.module("gpu_roster", roster, "lab1"))
    assert not ok(rig.module("gpu_roster", {"undeclared": "remove"}, "lab2"))["changed"]


@pytest.fixture(scope="module")
def nomad(rig: Rig) -> str:
    """A small container with an image that only lab1 has, and a volume of each kind. Returns what it reads."""
    rig.run(f"docker create --name seed {BUSYBOX} true; docker commit -c 'VOLUME /cache' seed own; docker rm seed")
    entry = {"name": "nomad", "image": "own", "gpus": 1, "volumes": ["bag:/bag"]}
    ok(rig.module("gpu_roster", {"containers": [entry], "volumes": [{"name": "bag"}]}))
    inside(rig, "lab1", "nomad", "for place in / /bag /cache; do echo $place > $place/mine; done")
    return "/\n/bag\n/cache"


def read_nomad(rig: Rig, host: str) -> str:
    return inside(rig, host, "nomad", "cat /mine /bag/mine /cache/mine")


def test_what_cannot_be_moved_is_refused_before_it_stops(rig: Rig, nomad: str) -> None:
    started = rig.out("docker inspect -f '{{.State.StartedAt}}' nomad-0")
    container(rig, "lab1", "reader", image=BUSYBOX, volumes=["bag:/bag:ro"])
    assert "volume bag along, because reader mounts it" in refusal(copy(rig, "nomad", "lab2"))
    container(rig, "lab1", "reader", state="absent")
    rig.run(
        "root=$(docker info -f '{{.DockerRootDir}}');"
        "fallocate -l $(($(df --output=avail $root | tail -1) - 100000))K $root/ballast",
        "lab2",
    )
    message = refusal(copy(rig, "nomad", "lab2"))
    rig.run("rm $(docker info -f '{{.DockerRootDir}}')/ballast", "lab2")
    assert "Make room there" in message
    assert rig.out("docker inspect -f '{{.State.StartedAt}}' nomad-0") == started


def test_a_container_that_does_not_start_on_the_target_stays(rig: Rig, nomad: str) -> None:
    volumes = rig.out("docker volume ls -q", "lab2")
    rig.run("fake-gpu fail-start on", "lab2")
    message = refusal(copy(rig, "nomad", "lab2"))
    rig.run("fake-gpu reset", "lab2")
    assert "nomad stays on lab1" in message
    rig.wait_for(lambda: running(rig, "nomad") == ["lab1"], "the source to start it again by itself")
    assert read_nomad(rig, "lab1") == nomad
    assert rig.out("docker ps -aqf name=nomad; docker volume ls -q", "lab2") == volumes


@pytest.mark.parametrize(
    ("point", "arrives"),
    [
        ("sending.fingerprints", False),  # The source is stopped.
        ("receiving.make_version", False),  # The volumes are in place.
        ("receiving._take_placement", False),  # The target has all of it.
        ("arrivals._start", True),  # The placement is switched.
        ("arrivals._save", True),  # The target runs.
        ("departures.remove_volume", True),  # The source is half deleted.
    ],
)
def test_a_killed_move_loses_nothing_and_never_leaves_two_running(
    rig: Rig, nomad: str, point: str, arrives: bool
) -> None:
    (source,) = running(rig, "nomad")
    (target,) = set(PAIR) - {source}
    on_source = point.startswith(("sending", "departures"))
    copy(rig, "nomad", target, *((point, "") if on_source else ("", point)))
    victim = source if on_source else target
    rig.wait_for(lambda: rig.out("cat /run/died", victim, check=False) == point, f"the kill at {point}")
    assert len(running(rig, "nomad")) <= 1

    # An apply on the source must not start a second copy, whatever state the move is in.
    rig.module("gpu_container", {"name": "nomad"}, source)
    assert len(running(rig, "nomad")) <= 1
    for host in (target, source):
        ok(step(rig, host, step="settle", name="nomad"))
    home, other = (target, source) if arrives else (source, target)
    assert running(rig, "nomad") == [home]
    assert read_nomad(rig, home) == nomad
    assert rig.out("docker ps -aqf name=nomad; docker volume ls -q | grep -vx data", other, check=False) == ""
    assert containers(rig)["nomad"]["moving"] is None


def test_the_playbook_finishes_an_interrupted_move(rig: Rig, nomad: str) -> None:
    (source,) = running(rig, "nomad")
    (target,) = set(PAIR) - {source}
    copy(rig, "nomad", target, receiver_dies="arrivals._start")
    rig.playbook("move", {"move_container": "nomad", "move_to": target})
    assert (running(rig, "nomad"), read_nomad(rig, target)) == ([target], nomad)
    assert rig.out("docker ps -aqf name=nomad", source) == ""


def test_a_stopped_one_moves_stopped_and_a_source_that_was_written_to_is_kept(rig: Rig, nomad: str) -> None:
    (source,) = running(rig, "nomad")
    (target,) = set(PAIR) - {source}
    container(rig, source, "nomad", state="stopped")
    copy(rig, "nomad", target, receiver_dies="arrivals._save")
    late = "$(docker volume inspect -f '{{.Options.device}}' bag)/late"
    rig.run(f"echo unseen > {late}", source)
    ok(step(rig, target, step="settle", name="nomad"))
    assert "something wrote to its volume bag" in refusal(step(rig, source, step="settle", name="nomad"))
    assert (running(rig, "nomad"), rig.out(f"cat {late}", source)) == ([], "unseen")
    rig.run(f"rm {late}", source)
    ok(step(rig, source, step="settle", name="nomad"))
    container(rig, target, "nomad")
    assert (running(rig, "nomad"), read_nomad(rig, target)) == ([target], nomad)


def test_a_source_whose_placement_is_lost_does_not_start_beside_the_target(rig: Rig) -> None:
    container(rig, "lab1", "twin", image=BUSYBOX)
    copy(rig, "twin", "lab2", sender_dies="departures._settle")
    rig.wait_for(lambda: rig.out("cat /run/died", check=False) == "departures._settle", "the kill")
    etcd_delete(rig, "/gpulab/v1/fleet/placements/twin")
    assert "may run there" in refusal(rig.module("gpu_container", {"name": "twin"}, "lab1"))
    assert running(rig, "twin") == ["lab2"]
