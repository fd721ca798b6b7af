"""lab1 was bare, and has been through the role with its default of an image file."""

from __future__ import annotations

import pytest
from shared.provisioning import DAEMON_JSON, HOME, Server, warnings
from shared.rig import Rig

MOUNT_UNIT = f"$(systemd-escape --path --suffix mount {HOME})"


@pytest.fixture(scope="module")
def host(rig: Rig) -> Server:
    server = Server(rig, "lab1")
    server.sh("load-test-images busybox")
    return server


def unmount(host: Server) -> None:
    host.sh(f'systemctl stop docker.socket docker "{MOUNT_UNIT}"')
    host.rig.wait_for(lambda: not host.sh(f"losetup --associated {HOME}.img"), "the image's loop device to go")


def test_docker_runs_containers_with_init_from_overlay2_on_xfs(host: Server) -> None:
    assert host.info(".DockerRootDir") == f"{HOME}/docker"
    assert host.daemon_json()["storage-driver"] == host.info(".Driver") == "overlay2"
    assert {"ftype=1", "reflink=1"} <= set(host.sh(f"xfs_info {HOME}").replace(",", " ").split())
    assert "docker-init" in host.sh("docker run --rm --init gpulab-test/busybox cat /proc/1/comm")


def test_docker_never_started_before_its_mount(host: Server) -> None:
    assert not host.succeeds("test -e /var/lib/docker")


def test_the_image_is_preallocated_and_private(host: Server) -> None:
    size, blocks, mode = host.sh(f"stat --format '%s %b %a' {HOME}.img").split()
    assert int(blocks) * 512 >= int(size)
    assert mode == "600"


def test_quotas_are_on_or_their_absence_is_said(host: Server) -> None:
    has_quotas = "prjquota" in host.sh(f"findmnt --noheadings --output OPTIONS {HOME}")
    assert ("cannot be enforced" in warnings(host.apply("provision_docker"))) != has_quotas
    assert bool(host.attempt("provision_docker", require_quotas=True).get("failed")) != has_quotas


def test_the_image_grows_under_a_running_container_and_never_shrinks(host: Server) -> None:
    host.sh("docker run -d --init --restart unless-stopped --name worker gpulab-test/busybox sleep 1d")
    before = host.processes("worker")
    larger = int(host.sh(f"stat --format %s {HOME}.img")) // 2**20 + 512
    capacity = int(host.sh(f"findmnt --noheadings --bytes --output SIZE {HOME}"))

    assert host.apply("provision_docker", image_size=f"{larger}M")["changed"]

    assert int(host.sh(f"findmnt --noheadings --bytes --output SIZE {HOME}")) > capacity + 500 * 2**20
    assert host.processes("worker") == before
    assert not host.apply("provision_docker", image_size=f"{larger}M")["changed"]
    assert "cannot shrink" in host.refusal("provision_docker", image_size="512M")


def test_an_option_that_docker_rejects_never_reaches_the_file(host: Server) -> None:
    before = host.sh(f"cat {DAEMON_JSON}")
    assert "no-such-option" in host.refusal("provision_docker", daemon_options={"no-such-option": 1})
    assert "--host" in host.refusal("provision_docker", daemon_options={"hosts": ["unix:///run/other.sock"]})
    assert host.sh(f"cat {DAEMON_JSON}") == before


def test_an_option_that_keeps_docker_from_starting_is_taken_back(host: Server) -> None:
    before = host.sh(f"cat {DAEMON_JSON}")
    message = host.refusal("provision_docker", daemon_options={"bridge": "nosuchbridge"}, allow_restart=True)
    assert "previous configuration is back" in message
    assert host.sh(f"cat {DAEMON_JSON}") == before
    assert host.sh("docker exec worker echo alive") == "alive"


def test_docker_does_not_start_without_its_mount(host: Server) -> None:
    host.sh("docker exec worker sh -c 'echo kept > /file'")
    # Test hosts share the machine's loop devices. Without this line, mount could take another host's image.
    assert f"AssertPathExists={HOME}.img" in host.sh(f'systemctl cat "{MOUNT_UNIT}"')
    unmount(host)
    host.sh(f"mv {HOME}.img {HOME}.away")
    try:
        assert not host.succeeds("systemctl start docker")
        assert "is gone" in host.refusal("provision_docker")
        assert host.sh(f"ls -A {HOME}") == ""
        assert not host.succeeds(f"test -e {HOME}.img")
    finally:
        host.sh(f"mv {HOME}.away {HOME}.img")

    host.apply("provision_docker")
    assert host.sh("docker exec worker cat /file") == "kept"


def test_the_mount_and_the_container_return_after_a_reboot(host: Server) -> None:
    host.rig.control("stop", host.name)
    host.rig.control("start", host.name)
    host.rig.wait_for(lambda: host.succeeds("docker exec worker true"), "the container to return")
    assert host.sh("docker exec worker cat /file") == "kept"
    assert not host.apply("provision_docker")["changed"]
