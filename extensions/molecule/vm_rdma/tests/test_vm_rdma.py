"""VFs with no RDMA device, on a Docker that sets up eth0 before our hook runs."""

from __future__ import annotations

import pytest
from shared.rig import Rig
from shared.vm_fabric import FabricTests
from shared.vm_fabric_lab import Lab


@pytest.fixture(scope="module")
def lab(rig: Rig) -> Lab:
    return Lab(rig)


class TestFabric(FabricTests):
    docker_version = "26."
    rounds = 50
