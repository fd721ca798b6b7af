"""lab3 gets a Docker of someone else's that uses containerd's image store, and an XFS that the admin mounted."""

from __future__ import annotations

import pytest
from shared.provisioning import Server, warnings
from shared.rig import Rig


@pytest.fixture(scope="module")
def host(rig: Rig) -> Server:
    server = Server(rig, "lab3")
    server.install_docker({"features": {"containerd-snapshotter": True}})
    server.sh(
        f"""docker run -d --init --name theirs gpulab-test/busybox sleep 1d
        docker exec theirs sh -c 'echo kept > /file'
        apt-get install -y --no-install-recommends xfsprogs
        disk={server.new_disk()}; mkfs.xfs $disk; mkdir /data; mount $disk /data"""
    )
    return server


def test_a_switch_of_stores_that_would_hide_data_is_refused(host: Server) -> None:
    assert "would hide them" in host.refusal("provision_docker", image_store="overlay2")


def test_nothing_moves_unasked(host: Server) -> None:
    result = host.apply("provision_docker", existing_mount="/data")
    assert (result["changed"], result["image_store"]) == (False, "containerd")
    assert "/data is not used" in warnings(result)


def test_a_missing_init_is_supplied_without_a_restart(host: Server) -> None:
    before = host.processes("theirs")
    host.sh("rm $(readlink -f $(dirname $(which docker-init)))/docker-init")
    assert host.apply("provision_docker")["changed"]
    assert host.sh("docker run --rm --init gpulab-test/busybox cat /proc/1/comm") == "docker-init"
    assert host.processes("theirs") == before


def test_both_roots_move_and_the_store_stays(host: Server) -> None:
    move = {"existing_mount": "/data", "move_existing": True, "allow_restart": True}

    result = host.apply("provision_docker", **move)

    assert (result["root"], result["image_store"]) == ("/data/docker", "containerd")
    assert "without prjquota" in warnings(result)
    assert host.sh("docker exec theirs cat /file") == "kept"
    assert "upperdir=/data/containerd/" in host.sh("docker exec theirs cat /proc/mounts")
    assert not host.apply("provision_docker", **move)["changed"]


def test_neither_daemon_starts_without_the_mount(host: Server) -> None:
    host.sh("docker stop theirs; systemctl stop docker.socket docker containerd; umount --lazy /data")
    assert not host.succeeds("systemctl start containerd")
    assert not host.succeeds("systemctl start docker")
    assert "/data, which is not mounted" in host.refusal("provision_docker")
    assert host.sh("ls -A /data") == ""
