"""What the gpu_host role left on lab1."""

from __future__ import annotations

import json
from typing import Any

import pytest
from shared.provisioning import Server
from shared.rig import CHECKOUT, Rig

CONFIG = "/etc/gpulab/config.json"


@pytest.fixture
def host(rig: Rig) -> Server:
    return Server(rig, "lab1")


@pytest.fixture
def settings(rig: Rig) -> dict[str, Any]:
    requirements = (CHECKOUT / "roles/gpu_host/files/requirements.txt").read_text().splitlines()
    return {"name": "lab1", "address": rig.addresses["lab1"], "requirements": requirements}


def test_the_libraries_reach_docker_and_the_driver(host: Server) -> None:
    script = (
        "import docker, etcd3gw, pynvml as n; n.nvmlInit(); print(docker.from_env().ping(), n.nvmlDeviceGetCount())"
    )
    assert host.sh(f"/opt/gpulab/venv/bin/python -c '{script}'") == "True 8"


def test_the_configuration_and_the_private_directory(rig: Rig, host: Server) -> None:
    assert json.loads(host.sh(f"cat {CONFIG}")) == {
        "format": 1,
        "host": "lab1",
        "address": rig.addresses["lab1"],
        "docker_host": "unix:///var/run/docker.sock",
        "first_port": 40000,
        "last_port": 49999,
        "allowed_mounts": [],
    }
    assert host.sh(f"stat --format %a {CONFIG} /var/lib/gpulab").split() == ["644", "700"]


def test_a_new_name_that_would_orphan_the_records_is_refused(host: Server, settings: dict[str, Any]) -> None:
    assert "gpu_host_name: lab1" in host.refusal("provision_host", **{**settings, "name": "renamed"})


def test_a_configuration_from_a_newer_release_is_not_overwritten(host: Server, settings: dict[str, Any]) -> None:
    host.sh(f"""sed -i 's/"format": 1/"format": 2/' {CONFIG}""")
    try:
        assert "Upgrade gpulab.core" in host.refusal("provision_host", **settings)
    finally:
        host.sh(f"""sed -i 's/"format": 2/"format": 1/' {CONFIG}""")


def test_a_lost_library_comes_back_from_a_directory_of_wheels(host: Server, settings: dict[str, Any]) -> None:
    host.sh(
        """mkdir -p /root/wheels /root/empty; pip=/opt/gpulab/venv/bin/pip
        $pip download --no-deps --dest /root/wheels nvidia-ml-py; $pip uninstall --yes nvidia-ml-py"""
    )
    assert "Cannot install" in host.refusal("provision_host", pip_find_links="/root/empty", **settings)
    assert host.apply("provision_host", pip_find_links="/root/wheels", **settings)["changed"]
    assert host.succeeds("/opt/gpulab/venv/bin/python -c 'import pynvml'")
    assert not host.apply("provision_host", **settings)["changed"]


def test_the_host_ports_are_kept_from_outgoing_connections(host: Server) -> None:
    assert "40000-49999" in host.sh("cat /etc/sysctl.d/90-gpulab.conf")
    assert host.sh("cat /proc/sys/net/ipv4/ip_local_reserved_ports").endswith("-49999")
