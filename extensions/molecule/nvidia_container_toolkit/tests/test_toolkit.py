"""lab1 has been through docker_xfs, nvidia_container_toolkit and gpu_host. GPUs and repository are stand-ins."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import pytest
import yaml
from shared.provisioning import Server, warnings
from shared.rig import Rig

SPEC = "/var/run/cdi/nvidia.yaml"
PACKAGES = "nvidia-container-toolkit nvidia-container-toolkit-base libnvidia-container-tools libnvidia-container1"
OLDER, NEWEST = "1.17.7-1", "1.17.8-1"


@pytest.fixture
def host(rig: Rig) -> Iterator[Server]:
    server = Server(rig, "lab1")
    server.sh("load-test-images busybox")
    yield server
    server.sh("fake-gpu reset")


@pytest.fixture
def source(rig: Rig) -> dict[str, Any]:
    variables = yaml.safe_load((rig.dir / "inventory.yml").read_text())["all"]["vars"]
    return {name: variables[f"nvidia_container_toolkit_{name}"] for name in ("repository_url", "key_url")}


def uuids(host: Server) -> list[str]:
    return host.sh("nvidia-smi --query-gpu=uuid --format=csv,noheader").split()


def cdi_devices(host: Server) -> dict[str, Any]:
    return {device["name"]: device["containerEdits"] for device in yaml.safe_load(host.sh(f"cat {SPEC}"))["devices"]}


def cdi_is_current(host: Server) -> bool:
    devices = cdi_devices(host)
    return all(devices[str(index)] == devices[uuid] for index, uuid in enumerate(uuids(host)))


def gpus_in_a_container(host: Server, uuid: str) -> str:
    return host.sh(f"docker run --rm --gpus device={uuid} gpulab-test/busybox nvidia-smi -L")


def versions(host: Server) -> set[str]:
    return set(host.sh(f"dpkg-query --show --showformat '${{Version}} ' {PACKAGES}").split())


def remove_toolkit(host: Server) -> None:
    host.sh(f"apt-get purge -y {PACKAGES}")


def test_a_container_gets_the_card_it_asks_for(host: Server) -> None:
    uuid = uuids(host)[3]
    assert uuid in gpus_in_a_container(host, uuid)
    assert "nvidia" in json.loads(host.info("json .Runtimes"))
    assert host.daemon_json()["storage-driver"] == "overlay2"


def test_nodes_and_spec_are_made_before_each_start_of_docker(host: Server) -> None:
    host.sh(f"systemctl stop docker.socket docker; rm {SPEC} /dev/nvidia-uvm; systemctl start docker")
    assert host.succeeds("test -c /dev/nvidia-uvm")
    assert cdi_is_current(host)
    made = int(host.sh("systemctl show --value --property ExecMainExitTimestampMonotonic gpulab-nvidia"))
    assert 0 < made <= int(host.sh("systemctl show --value --property ExecMainStartTimestampMonotonic docker"))


def test_the_spec_follows_an_upgrade_of_the_driver(host: Server) -> None:
    host.sh("fake-gpu reverse")
    assert not cdi_is_current(host)
    host.sh("cp -p /usr/bin/nvidia-smi /usr/bin/nvidia-smi.new; mv /usr/bin/nvidia-smi.new /usr/bin/nvidia-smi")
    host.rig.wait_for(lambda: cdi_is_current(host), "the specification to be refreshed")
    host.rig.wait_for(lambda: host.sh("systemctl list-jobs --no-legend gpulab-nvidia.service") == "", "it to finish")


def test_a_run_repairs_a_stale_spec(host: Server, source: dict[str, Any]) -> None:
    host.sh("systemctl start gpulab-nvidia; fake-gpu reverse")
    assert host.apply("provision_toolkit", check_mode=True, **source)["changed"]
    assert not cdi_is_current(host)
    assert host.apply("provision_toolkit", **source)["changed"]
    assert cdi_is_current(host)


def test_one_lost_card_is_a_warning(host: Server, source: dict[str, Any]) -> None:
    before = cdi_devices(host)
    host.sh("fake-gpu lose 2")
    assert "Only 7 of this host's GPUs answer" in warnings(host.apply("provision_toolkit", **source))
    assert cdi_devices(host) == before


def test_a_mismatched_driver_gets_its_fix_and_docker_still_starts(host: Server, source: dict[str, Any]) -> None:
    host.sh("fake-gpu driver mismatch")
    assert "Reboot the host" in host.refusal("provision_toolkit", **source)
    host.sh("systemctl reset-failed; systemctl restart docker; docker run --rm gpulab-test/busybox true")


def test_a_pin_goes_back_to_its_version_and_holds_it(host: Server, source: dict[str, Any]) -> None:
    assert versions(host) == {NEWEST}
    host.apply("provision_toolkit", version=OLDER.partition("-")[0], **source)
    host.sh("apt-get dist-upgrade -y")
    assert versions(host) == {OLDER}
    assert not host.apply("provision_toolkit", version=OLDER, **source)["changed"]

    assert "Cannot install" in host.refusal("provision_toolkit", version="1.0.0", **source)
    assert OLDER in host.sh("cat /etc/apt/preferences.d/*nvidia*")

    host.apply("provision_toolkit", **source)
    assert versions(host) == {OLDER}
    assert f"Candidate: {NEWEST}" in host.sh("apt-cache policy nvidia-container-toolkit")


def test_a_repository_signed_by_another_key_is_refused(host: Server, source: dict[str, Any]) -> None:
    remove_toolkit(host)
    other_key = host.sh("ls /etc/apt/trusted.gpg.d/*.asc | head -n 1")
    message = host.refusal("provision_toolkit", **{**source, "key_url": f"file://{other_key}"})
    assert "not signed by the key" in message
    assert "NO_PUBKEY" in message
    assert not host.succeeds("which nvidia-ctk")
    host.sh("apt-get update --error-on=any")


def test_a_host_without_gpus_is_skipped(host: Server, source: dict[str, Any]) -> None:
    if host.succeeds("grep -qx 0x10de /sys/bus/pci/devices/*/vendor"):
        pytest.skip("this machine's own NVIDIA cards show on the test host's PCI bus")
    remove_toolkit(host)
    host.sh("mv /usr/bin/nvidia-smi /root/")
    try:
        result = host.apply("provision_toolkit", **source)
    finally:
        host.sh("mv /root/nvidia-smi /usr/bin/")
    assert (result["changed"], result["has_gpus"]) == (False, False)


def test_not_even_a_package_script_restarts_docker_without_consent(host: Server, source: dict[str, Any]) -> None:
    remove_toolkit(host)
    host.sh(
        """systemctl reset-failed; systemctl restart docker
        docker run -d --init --name theirs gpulab-test/busybox sleep 1d
        echo 'DPkg::Post-Invoke { "systemctl restart docker || touch /root/refused"; };' > /etc/apt/apt.conf.d/kick"""
    )
    before = host.processes("theirs")
    try:
        result = host.apply("provision_toolkit", **source)
    finally:
        host.sh("rm /etc/apt/apt.conf.d/kick")

    assert host.processes("theirs") == before
    assert host.succeeds("rm /root/refused")
    assert result["restart_pending"]
    assert "nvidia_container_toolkit_allow_restart" in warnings(result)
    again = host.apply("provision_toolkit", **source)
    assert (again["changed"], again["restart_pending"]) == (False, True)

    assert not host.apply("provision_toolkit", allow_restart=True, **source)["restart_pending"]
    assert host.processes("theirs") != before
    assert uuids(host)[0] in gpus_in_a_container(host, uuids(host)[0])
    assert not host.apply("provision_toolkit", allow_restart=True, **source)["changed"]
