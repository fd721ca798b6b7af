"""Limits on the containerd image store, and CDI. The tests run in order, on the lab that `site` made."""

from __future__ import annotations

import pytest
from shared import vm_lab
from shared.rig import Rig
from shared.vm_lab import MIB, Lab


@pytest.fixture(scope="module")
def lab(rig: Rig) -> Lab:
    return Lab(rig)


def test_docker_uses_the_containerd_store(lab: Lab) -> None:
    assert ["driver-type", "io.containerd.snapshotter.v1"] in lab.docker("info")["DriverStatus"]


def test_the_system_disk_is_limited_and_resized_under_a_running_process(lab: Lab) -> None:
    vm_lab.check_system_disk_grows_live(lab, 8 * MIB, 16 * MIB)


def test_the_limit_and_the_files_pass_to_the_version_with_more_gpus(lab: Lab) -> None:
    vm_lab.check_gpu_change_keeps_files_and_limit(lab)


def test_the_new_versions_disk_is_resized_under_a_running_process(lab: Lab) -> None:
    vm_lab.check_system_disk_grows_live(lab, 16 * MIB, 24 * MIB)


def test_cards_from_cdi_survive_a_reload_and_a_memory_change(lab: Lab) -> None:
    settings = lab.inspect()["HostConfig"]
    assert [request["Driver"] for request in settings["DeviceRequests"]] == ["cdi"]
    assert not settings["Devices"]
    vm_lab.check_cards_survive_reload_and_memory_change(lab)


def test_after_a_reboot_without_etcd_the_container_has_its_cards_port_and_limits(lab: Lab) -> None:
    vm_lab.check_reboot_without_etcd(lab)
