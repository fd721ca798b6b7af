"""VFs in placement, moves and reclaims."""

from __future__ import annotations

import json
from dataclasses import asdict, replace

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._model.entries import ContainerEntry
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import LabError
from ansible_collections.gpulab.core.plugins.module_utils._model.fabric import Fabric
from ansible_collections.gpulab.core.plugins.module_utils._model.fleet_roster import parse_fleet
from ansible_collections.gpulab.core.plugins.module_utils._model.host import Findings
from ansible_collections.gpulab.core.plugins.module_utils._model.moves import Offer
from ansible_collections.gpulab.core.plugins.module_utils._model.records import Reclaim
from ansible_collections.gpulab.core.plugins.module_utils._plan.holdings import Holdings
from ansible_collections.gpulab.core.plugins.module_utils._plan.moves import plan_arrival
from ansible_collections.gpulab.core.plugins.module_utils._plan.placement import Room, place
from ansible_collections.gpulab.core.plugins.module_utils._plan.rehearsal import Wiring
from dgx1 import UUIDS, Dgx1
from hypothesis import given
from hypothesis import strategies as st

RECLAIM = ContainerEntry("a", reclaim=Reclaim("idle", "2030-06-30T12:00:00Z"))


def without_sriov() -> Dgx1:
    lab = Dgx1()
    lab.host = replace(lab.host, fabric=Fabric())
    return lab


def placed(entries, **labs):
    """Each room travels as JSON, as it does from its host to the one that decides."""
    rooms = []
    for name, lab in labs.items():
        wiring = Wiring.of(lab.host, Holdings.of(lab.ledger, lab.host))
        free = tuple(uuid for uuid in UUIDS if uuid not in wiring.taken_cards)
        cards = dict.fromkeys(UUIDS, "V100")
        room = Room(name, surveyed=True, cards=cards, free=free, wiring=wiring if wiring.fabric.vfs else None)
        rooms.append(Room.parse(json.loads(json.dumps(asdict(room)))))
    return place(parse_fleet(entries, None, {"image": "os:1"}), {}, rooms, list(labs))


@pytest.mark.parametrize("entry", [{"gpus": 1}, {}, {"gpus": 1, "state": "stopped"}])
def test_rdma_passes_over_a_tighter_host_that_has_no_vfs(entry):
    plain = without_sriov()
    plain.apply({"name": "other", "gpus": 6})
    for rdma, host in ((True, "b"), (False, "a")):
        assert placed([{"name": "x", "rdma": rdma, **entry}], a=plain, b=Dgx1()).containers == {"x": host}


def test_free_vfs_do_not_count_if_the_free_cards_are_on_another_pf():
    lab = Dgx1(vfs_per_pf=1)
    lab.apply({"name": "near", "gpu_ids": UUIDS[:1], "rdma": True}, {"name": "rest", "gpu_ids": UUIDS[2:]})
    assert placed([{"name": "x", "gpus": 1, "rdma": 1}], a=lab).containers == {"x": "a"}
    assert placed([{"name": "x", "gpus": 1, "rdma": True}], a=lab, b=without_sriov()).failures["x"] == (
        "No host has room for x (gpus: 1, rdma: auto): "
        "a has too few VFs for x (free: 0 of mlx5_0, 1 of mlx5_2, 1 of mlx5_1, 1 of mlx5_3); b has no SR-IOV VFs. "
        "Ask for less, or free some cards or VFs."
    )


def test_containers_of_one_run_do_not_count_on_the_same_vfs():
    result = placed([{"name": name, "rdma": 3} for name in "xyz"], a=Dgx1(vfs_per_pf=1), b=Dgx1(vfs_per_pf=1))
    assert (result.containers, list(result.failures)) == ({"x": "a", "y": "b"}, ["z"])


WISHES = st.fixed_dictionaries({"gpus": st.integers(0, 5), "rdma": st.sampled_from([True, True, False, 1, 3])})


@given(WISHES, st.lists(WISHES, max_size=8))
def test_each_host_can_apply_all_that_is_placed_on_it(resident, wishes):
    labs = {"a": Dgx1(vfs_per_pf=1), "b": Dgx1(vfs_per_pf=2), "c": without_sriov()}
    labs["a"].apply({"name": "resident", **resident})
    entries = [{"name": f"c{number}", **wish} for number, wish in enumerate(wishes)]
    homes = placed(entries, **labs).containers
    assert homes or not entries
    for name, lab in labs.items():
        assert lab.apply(*(entry for entry in entries if homes.get(entry["name"]) == name)) == []


def arriving(target: Dgx1):
    source = Dgx1()
    source.apply({"name": "a", "rdma": 2})
    offer = Offer("a", "uid", "lab2", "started", source.ledger.containers["a"].version, (), (), {}, {})
    return offer.version.vfs, plan_arrival(offer, target.ledger, target.host, Findings(), {}, "/disk").intent.target.vfs


def test_a_move_takes_vfs_that_are_free_on_the_target():
    target = Dgx1(vfs_per_pf=1)
    target.apply({"name": "b", "rdma": 2})
    had, gets = arriving(target)
    assert had == target.vfs("b")
    assert len(set(gets) - set(had)) == 2


def test_a_move_is_refused_by_a_target_without_enough_vfs():
    full = Dgx1(vfs_per_pf=1)
    full.apply({"name": "b", "rdma": 3})
    for target, words in ((full, "needs 2 VFs, and can have 1"), (without_sriov(), "has no SR-IOV VFs")):
        with pytest.raises(LabError, match=words):
            arriving(target)


@pytest.mark.parametrize("rdma", [True, 4])
def test_a_reclaim_frees_the_vfs_with_the_cards_and_stands(rdma):
    lab, declared = Dgx1(vfs_per_pf=1), {"name": "a", "gpus": 8, "rdma": rdma}
    lab.apply(declared)
    assert lab.apply_entries(RECLAIM) == []
    assert lab.apply({**declared, "name": "b"}) == []
    assert (lab.apply(declared), lab.changes, lab.vfs("a")) == ([], [], ())


@pytest.mark.parametrize(("change", "count"), [({"renew": True}, 4), ({"gpus": 0}, 1)])
def test_the_end_of_a_reclaim_brings_vfs_back(change, count):
    lab = Dgx1()
    lab.apply({"name": "a", "gpus": 8, "rdma": True})
    lab.apply_entries(RECLAIM)
    lab.apply({"name": "a", **change})
    assert len(lab.vfs("a")) == count
