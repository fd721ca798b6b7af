"""VFs with no RDMA device, on a Docker that sets up eth0 before our hook runs."""

from __future__ import annotations

import pytest
from shared.rig import Rig
from shared.vm_fabric import FabricTests
from shared.vm_fabric_lab import Lab


@pytest.fixture(scope="module")
def lab(rig: Rig) -> Lab:
    return Lab(rig)


def test_placement_counts_the_vfs_that_the_host_has_free(lab: Lab) -> None:
    entries = [{"name": "greedy", "rdma": 4}, {"name": "modest", "rdma": 3}]
    fleet = {"fleet_containers": entries, "defaults": {"image": "gpulab-test/busybox"}}
    rooms = [lab.call("fleet_survey", **fleet)["room"]]
    result = lab.rig.module("fleet_place", {**fleet, "rooms": rooms, "hosts": ["lab1"]}, check_mode=True)
    assert result["placed"] == {"modest": "lab1"}
    assert "lab1 has too few VFs for greedy (free: 1 of eth1, 2 of eth2)" in result["placement"]["failures"]["greedy"]


class TestFabric(FabricTests):
    docker_version = "26."
    rounds = 50
