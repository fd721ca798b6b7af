"""Which VFs the planner gives, on the published DGX-1 matrix."""

from __future__ import annotations

from dataclasses import replace

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import InvalidInput
from ansible_collections.gpulab.core.plugins.module_utils._model.fabric import (
    Fabric,
    parse_rdma,
)
from ansible_collections.gpulab.core.plugins.module_utils._model.records import Ledger
from ansible_collections.gpulab.core.plugins.module_utils._plan.reconcile import reconcile
from dgx1 import DGX1, UUIDS, Dgx1
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize("gpus", [8, "all"])
def test_eight_gpus_get_one_vf_of_each_of_the_four_pfs(gpus):
    lab = Dgx1()
    assert lab.apply({"name": "a", "gpus": gpus, "rdma": True}) == []
    assert sorted(lab.pfs("a")) == ["mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"]


def test_two_gpus_get_the_pf_on_their_own_switch():
    lab = Dgx1()
    lab.apply({"name": "a", "gpus": 2, "rdma": True})
    assert (lab.cards("a"), lab.pfs("a")) == ([2, 3], ["mlx5_1"])


@pytest.mark.parametrize(
    ("cards", "pfs"),
    [([0, 1], ["mlx5_0"]), ([4, 5], ["mlx5_2"]), ([6, 7], ["mlx5_3"]), ([0, 3], ["mlx5_0", "mlx5_1"])],
)
def test_named_cards_get_the_pfs_of_their_switches(cards, pfs):
    lab = Dgx1()
    lab.apply({"name": "a", "gpu_ids": [UUIDS[index] for index in cards], "rdma": True})
    assert lab.pfs("a") == pfs


def test_without_rdma_the_nics_do_not_bear_on_the_cards():
    lab, plain = Dgx1(), Dgx1()
    plain.host = replace(plain.host, fabric=Fabric())
    for each in (lab, plain):
        each.apply({"name": "a", "gpus": 2})
    assert (lab.cards("a"), lab.vfs("a")) == (plain.cards("a"), ())


def test_cardless_containers_get_one_vf_each_of_the_least_used_pf():
    lab = Dgx1()
    lab.apply(*({"name": name, "rdma": True} for name in "abcd"))
    assert sorted(pf for name in "abcd" for pf in lab.pfs(name)) == sorted(DGX1.nics)


def test_a_number_is_exact_and_spread_from_the_nearest_pf():
    lab = Dgx1()
    lab.apply({"name": "a", "gpu_ids": ["GPU-2"], "rdma": 1})
    assert lab.pfs("a") == ["mlx5_1"]
    lab.apply({"name": "a", "rdma": 2})
    assert lab.pfs("a") == ["mlx5_0", "mlx5_1"]
    lab.apply({"name": "a", "rdma": 5})
    assert sorted(lab.pfs("a")) == ["mlx5_0", "mlx5_1", "mlx5_1", "mlx5_2", "mlx5_3"]


def test_one_is_not_true():
    lab = Dgx1()
    lab.apply({"name": "a", "gpus": 8, "rdma": 1})
    lab.apply({"name": "a", "rdma": True})
    assert (lab.changes, len(lab.vfs("a"))) == (["rdma: 1 -> auto"], 4)


def test_a_vf_is_kept_through_gpu_changes_even_if_a_lower_one_is_free():
    lab = Dgx1()
    lab.apply({"name": "first", "rdma": 4}, {"name": "a", "gpus": 2, "rdma": True})
    (own,) = lab.vfs("a")
    lab.apply({"name": "first", "state": "absent"})
    lab.apply({"name": "a", "gpus": 8})
    assert own in lab.vfs("a")
    lab.apply({"name": "a", "gpu_ids": ["GPU-2"]})
    assert lab.vfs("a") == (own,)


def test_the_scheduler_avoids_cards_whose_pf_has_run_out():
    lab = Dgx1(vfs_per_pf=1)
    assert lab.apply(*({"name": name, "gpus": 1, "rdma": True} for name in "abcd")) == []
    (refusal,) = lab.apply({"name": "e", "gpus": 1, "rdma": True})
    assert "has none free" in refusal
    assert "e" not in lab.ledger.containers


def test_stopping_frees_vfs_in_the_same_roster_and_a_start_gets_others():
    lab = Dgx1(vfs_per_pf=1)
    lab.apply({"name": "a", "rdma": 2})
    had = lab.vfs("a")
    assert lab.apply({"name": "b", "rdma": 4}, {"name": "a", "state": "stopped"}) == []
    assert "b holds 4" in lab.apply({"name": "a"})[0]
    lab.apply({"name": "b", "rdma": 2})
    assert lab.apply({"name": "a"}) == []
    assert lab.vfs("b") == had
    assert len(set(lab.vfs("a")) - set(had)) == 2


def test_a_vf_in_someone_elses_namespace_is_not_free_but_one_on_its_way_home_is():
    lab = Dgx1(vfs_per_pf=1)
    astray, returning, *rest = (replace(vf, interface="") for vf in lab.host.fabric.vfs)
    vfs = (astray, replace(returning, lent_to="gone"))
    lab.host = replace(lab.host, fabric=replace(lab.host.fabric, vfs=vfs))
    assert "another network namespace" in lab.apply({"name": "a", "rdma": 2})[0]
    lab.apply({"name": "a", "rdma": 1})
    assert lab.vfs("a") == (returning.pci_address,)


def test_a_host_without_vfs_says_so():
    lab = Dgx1()
    lab.host = replace(lab.host, fabric=Fabric())
    assert "Declare its cards in sriov_pfs" in lab.apply({"name": "a", "gpus": 1, "rdma": True})[0]


def test_of_two_labels_that_name_one_vf_the_running_container_keeps_it():
    lab = Dgx1(vfs_per_pf=1)
    lab.apply({"name": "a", "rdma": 4})
    behind = Ledger(containers=dict(lab.ledger.containers))
    lab.apply({"name": "a", "state": "stopped"}, {"name": "b", "rdma": 4})
    records = reconcile(behind, lab.host)[0].containers
    assert (len(records["a"].claims), len(records["b"].claims)) == (0, 4)


REQUESTS = st.fixed_dictionaries(
    {
        "name": st.sampled_from("abcd"),
        "state": st.sampled_from(["started", "started", "paused", "stopped", "absent"]),
        "gpus": st.integers(0, 5),
        "rdma": st.sampled_from([True, True, False, 1, 3]),
    }
)


@given(st.lists(REQUESTS, max_size=15))
def test_no_vf_has_two_holders_and_a_second_run_changes_nothing(requests):
    lab = Dgx1(vfs_per_pf=2)
    for request in requests:
        if not lab.apply(request):
            assert (lab.apply(request), lab.changes) == ([], [])
        claims = [claim for record in lab.ledger.containers.values() for claim in record.claims]
        assert len(claims) == len(set(claims))
        for record in lab.ledger.containers.values():
            if record.state != "stopped":
                count = len(record.version.vfs)
                assert count >= 1 if record.spec.rdma == "auto" else count == record.spec.rdma


@pytest.mark.parametrize(("typed", "kept"), [(True, "auto"), ("yes", "auto"), (False, 0), ("1", 1), (4, 4), (0, 0)])
def test_rdma_as_people_type_it(typed, kept):
    assert repr(parse_rdma(typed)) == repr(kept)


@pytest.mark.parametrize("typed", [-1, 1.5, "all", [1], 17])
def test_other_values_of_rdma_are_refused(typed):
    with pytest.raises(InvalidInput, match="VFs"):
        parse_rdma(typed)
