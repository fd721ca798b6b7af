"""Gives every scenario's tests the rig that Molecule, or a developer, has brought up."""

from __future__ import annotations

import os
from pathlib import Path

import pytest
from shared.gpu_lab import Lab
from shared.rig import CHECKOUT, DEFAULT_RIG, Rig

pytest.register_assert_rewrite("shared.vm_fabric", "shared.vm_fabric_lab")


@pytest.fixture(scope="session")
def rig() -> Rig:
    directory = os.environ.get("GPULAB_SANDBOX")
    if not directory:
        pytest.fail("Set GPULAB_SANDBOX to a running rig's directory, or use tools/scenarios.", pytrace=False)
    return Rig(Path(directory).resolve(), CHECKOUT / (os.environ.get("GPULAB_RIG") or DEFAULT_RIG))


@pytest.fixture
def lab(rig: Rig) -> Lab:
    """The first host, with no containers, volumes or records."""
    lab = Lab(rig)
    lab.clear()
    return lab
