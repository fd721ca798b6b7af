from __future__ import annotations

from dataclasses import replace
from typing import Any

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import InvalidInput, LabError
from ansible_collections.gpulab.core.plugins.module_utils._model.fleet import STARTING, Move, Placement
from ansible_collections.gpulab.core.plugins.module_utils._model.fleet_roster import parse_fleet, with_share
from ansible_collections.gpulab.core.plugins.module_utils._model.roster import parse_roster
from ansible_collections.gpulab.core.plugins.module_utils._plan.moves import locate
from ansible_collections.gpulab.core.plugins.module_utils._plan.placement import Assignment, Room, place
from ansible_collections.gpulab.core.plugins.module_utils._plan.planner import with_undeclared
from fleets import host_with, member, record
from hypothesis import given
from hypothesis import strategies as st


def room(host: str, free: int = 8, total: int = 8, model: str = "A100", **more: Any) -> Room:
    cards = {f"GPU-{host}-{index}": model for index in range(total)}
    return Room(host, **{"surveyed": True, "cards": cards, "free": tuple(cards)[:free], **more})


def placed(entries: list[Any], *rooms: Room, volumes: Any = None, hosts: Any = None, **known: Placement) -> Assignment:
    fleet = parse_fleet(entries, volumes, {"image": "ubuntu"})
    return place(fleet, known, rooms, hosts or [item.host for item in rooms])


def test_the_tightest_host_wins_and_a_whole_server_goes_last() -> None:
    rooms = room("whole", 4, 4), room("roomy", 6), room("tight", 4)
    result = placed([{"name": "a", "gpus": 4}, {"name": "b", "gpus": 4}, {"name": "c", "gpus": 4}], *rooms)
    assert result.containers == {"a": "tight", "b": "roomy", "c": "whole"}


@pytest.mark.parametrize(
    ("entry", "host"),
    [
        ({"gpus": 1, "gpu_model": "h100"}, "h"),
        ({"gpus": "all"}, "h"),
        ({"gpu_ids": ["GPU-h-3"]}, "h"),
        ({"gpus": 1, "ports": ["41000:80"]}, "h"),
        ({"gpus": 1, "volumes": ["own:/own"]}, "h"),
        ({"gpus": 8, "state": "stopped", "gpu_model": "a100"}, "a"),
        ({"gpus": 1}, "a"),
    ],
)
def test_a_container_goes_only_where_it_can_run(entry: dict[str, Any], host: str) -> None:
    rooms = room("a", 2, sockets=("41000/tcp",)), room("h", model="H100", volumes=("own",))
    assert placed([{"name": "x", **entry}], *rooms).containers == {"x": host}


def test_what_fits_nowhere_is_refused_with_what_is_free_where() -> None:
    rooms = room("a", 2), room("b", in_service=False), room("c", surveyed=False), room("d", unfit={"x": "is small"})
    result = placed([{"name": "x", "gpus": 3}, {"name": "y", "gpus": 2}], *rooms)
    assert result.containers == {"y": "a"}
    assert "a has 2 A100 free; b is out of service; c is not in this run; d is small" in result.failures["x"]


def test_a_container_stays_on_a_host_that_is_away_even_if_its_placement_was_lost() -> None:
    entries, away = [{"name": "x", "gpus": 1}], Room("away", containers=("x",))
    assert placed(entries, room("new"), away, x=Placement("away")).containers == {"x": "away"}
    assert placed(entries, room("new"), away).containers == {"x": "away"}
    assert "etcd has no record of away" in placed(entries, room("new"), hosts=["new", "away"]).failures["x"]


def test_a_pin_never_makes_a_second_container() -> None:
    entries, rooms = [{"name": "x", "host": "a"}], (room("a"), room("b", containers=("x",)))
    assert "it is on b, with its files" in placed(entries, *rooms, x=Placement("b", left=("a",))).failures["x"]
    assert placed(entries, room("a"), room("b"), x=Placement("b")).containers == {"x": "a"}
    assert "not in gpu_hosts" in placed([{"name": "x", "host": "typo"}], *rooms).failures["x"]
    assert "in use on a and b" in placed([{"name": "x"}], replace(rooms[0], containers=("x",)), rooms[1]).failures["x"]


def test_volumes_follow_their_containers_and_are_never_made_twice() -> None:
    entries = [{"name": name, "gpus": 2, "volumes": ["set:/set"]} for name in ("x", "y")]
    volumes = [{"name": "set"}, {"name": "unused"}]
    result = placed(entries, room("a", 2), room("b"), volumes=volumes)
    assert (result.containers, result.volumes) == ({"x": "b", "y": "b"}, {"set": "b"})
    result = placed(entries, room("a", 2, volumes=("set",)), room("b"), volumes=volumes)
    assert "b lacks the volume set" in result.failures["x"] and result.volumes == {"set": "a"}
    result = placed(entries[:1], room("a", volumes=("set",)), room("b", containers=("x",)), volumes=volumes)
    assert "x is on b, but its volume set is on a" in result.failures["x"]


@given(st.lists(st.integers(0, 9), max_size=14), st.lists(st.integers(0, 8), min_size=1, max_size=4))
def test_no_host_is_overbooked_and_nothing_that_fits_is_refused(sizes: list[int], free: list[int]) -> None:
    entries = [{"name": f"c{number}", "gpus": size} for number, size in enumerate(sizes)]
    result = placed(entries, *(room(f"h{number}", count) for number, count in enumerate(free)))
    left = {f"h{number}": count for number, count in enumerate(free)}
    for name, host in result.containers.items():
        left[host] -= sizes[int(name[1:])]
    assert min(left.values()) >= 0
    assert all(sizes[int(name[1:])] > max(left.values()) for name in result.failures)
    assert len(result.containers) + len(result.failures) == len(sizes)


def test_an_entry_of_the_fleet_that_got_no_host_is_not_undeclared() -> None:
    fleet = parse_fleet([{"name": "x", "image": "ubuntu"}], None)
    roster = with_share(parse_roster([], [], "remove"), fleet, containers=(), volumes=())
    ledger = host_with(record("x"), record("other"))[0]
    assert [entry.name for entry in with_undeclared(roster, ledger).containers] == ["other"]
    with pytest.raises(InvalidInput, match="both for this host and for the fleet"):
        with_share(fleet.roster, fleet, (), ())


def test_a_move_finds_its_source() -> None:
    members = [member("a", record("x"), record("twin")), member("b", record("twin"))]
    assert locate("x", "b", "", None, members) == ("a", True)
    assert locate("x", "a", "", None, members) == ("a", False)
    assert locate("twin", "c", "b", None, members) == ("b", True)
    unfinished = Placement("b", move=Move("a", "b", "uid-x", STARTING))
    assert locate("x", "b", "", unfinished, members) == ("a", False)
    for name, placement, words in (
        ("x", unfinished, "not finished"),
        ("twin", None, "move_from"),
        ("y", None, "no con"),
    ):
        with pytest.raises(LabError, match=words):
            locate(name, "c", "", placement, members)
