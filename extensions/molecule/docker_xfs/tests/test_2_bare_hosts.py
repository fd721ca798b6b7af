"""lab2 and lab3 are bare, and nothing here may change that."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml
from shared.provisioning import Server
from shared.rig import Rig


@pytest.fixture
def host(rig: Rig) -> Iterator[Server]:
    server = Server(rig, "lab2")
    before = server.configuration()
    yield server
    assert server.configuration() == before


def test_check_mode_lists_the_work_on_a_bare_host(host: Server) -> None:
    said = host.provision_alone({}, "--check", "--diff")
    for step in ("install docker.io", "create the XFS image", "install nvidia-container-toolkit", "/opt/gpulab/venv"):
        assert step in said


def test_preflight_lists_every_need_of_every_host(rig: Rig, host: Server, tmp_path: Path) -> None:
    needs = {
        "lab1": {"docker_xfs_device": "/dev/no-such-disk", "gpu_host_first_port": 50000},
        "lab3": {"docker_xfs_image_size": "900T", "nvidia_container_toolkit_version": "newest"},
    }
    inventory = tmp_path / "needs.yml"
    inventory.write_text(yaml.safe_dump({"all": {"hosts": needs}}))
    inventories = ["-i", str(rig.dir / "inventory.yml"), "-i", str(inventory)]

    result = rig.playbook("provision", {"etcd_snapshot_keep": 0}, inventories, check=False)

    assert result.returncode != 0
    assert result.changed == {"lab1": 0, "lab2": 0, "lab3": 0}
    said = " ".join(result.stdout.partition("Stop unless every host is ready")[2].split())
    assert "etcd_snapshot_keep" in said
    for need in ("/dev/no-such-disk does not exist", "Give a rising range", "needs 900T", "Give a whole version"):
        assert need in said


@pytest.mark.parametrize(
    ("fill", "named"),
    [
        ("mkswap $disk", "data of type swap"),
        ("printf '\\x55\\xaa' | dd of=$disk bs=1 seek=510", "partition table"),
        ("echo only copy of the thesis | dd of=$disk bs=1 seek=70000", "data of an unknown kind"),
    ],
)
def test_a_disk_that_holds_anything_is_refused_and_untouched(host: Server, fill: str, named: str) -> None:
    disk = host.new_disk()
    checksum = host.sh(f"disk={disk}; {fill} >/dev/null; cksum $disk")
    assert named in host.refusal("provision_docker", device=disk)
    assert host.sh(f"cksum {disk}") == checksum
