"""lab2 gets a Docker of someone else's, with data and a running container. The tests follow on from each other."""

from __future__ import annotations

import pytest
from shared.provisioning import DAEMON_JSON, HOME, Server, warnings
from shared.rig import Rig

FOREIGN = {"log-driver": "json-file", "log-opts": {"max-size": "7m"}, "labels": ["owner=them"], "live-restore": True}
FILES = (
    "docker exec theirs sh -c 'cat /file /hard /volume/file /bound/file; stat -c \"%h %u %a\" /file; ls /bin/vi* || :'"
)


@pytest.fixture(scope="module")
def host(rig: Rig) -> Server:
    server = Server(rig, "lab2")
    server.install_docker(FOREIGN)
    server.sh(
        """mkdir -p /var/lib/docker/gpulab/bound
        docker volume create -o type=none -o o=bind -o device=/var/lib/docker/gpulab/bound bound
        docker run -d --init --name theirs -v data:/volume -v bound:/bound gpulab-test/busybox sleep 1d
        docker exec theirs sh -ec 'echo one > /file; ln /file /hard; chown 7 /file; chmod 4711 /file; rm /bin/vi
            echo two > /volume/file; echo three > /bound/file'"""
    )
    return server


@pytest.fixture(scope="module")
def disk(host: Server) -> str:
    return host.new_disk()


def test_foreign_keys_and_running_containers_survive_provisioning(host: Server) -> None:
    before = host.processes("theirs")

    said = host.provision_alone({"docker_xfs_daemon_options": {"log-opts": {"max-file": "3"}}})

    assert host.processes("theirs") == before
    config = host.daemon_json()
    assert "nvidia" in config.pop("runtimes")
    assert config == {**FOREIGN, "log-opts": {"max-size": "7m", "max-file": "3"}}
    assert "max-size" in host.sh(f"cat $(grep -L max-file {DAEMON_JSON}.*.bak)")
    assert "Docker stays in /var/lib/docker" in said
    assert "Docker needs a restart" in said
    assert not host.succeeds(f"test -e {HOME}.img")


def test_a_disk_with_a_file_system_is_refused_and_untouched(host: Server, disk: str) -> None:
    host.sh(
        f"apt-get install -y e2fsprogs; mkdir /root/old; echo thesis > /root/old/only; mkfs.ext4 -d /root/old {disk}"
    )
    checksum = host.sh(f"cksum {disk}")
    message = host.refusal("provision_docker", device=disk, move_existing=True, allow_restart=True)
    assert f"{disk} holds data of type ext4" in message
    assert host.sh(f"cksum {disk}") == checksum


def test_a_mounted_disk_is_refused_even_when_named_for_wiping(host: Server, disk: str) -> None:
    host.sh(f"mount -o ro {disk} /mnt")
    try:
        message = host.refusal(
            "provision_docker", device=disk, wipe_device=disk, move_existing=True, allow_restart=True
        )
        assert "is in use" in message
        assert host.sh("cat /mnt/only") == "thesis"
    finally:
        host.sh("umount /mnt")


def test_a_move_needs_consent_to_stop_containers(host: Server, disk: str) -> None:
    before = host.processes("theirs")
    assert "stops theirs" in host.refusal("provision_docker", device=disk, wipe_device=disk, move_existing=True)
    assert host.processes("theirs") == before
    assert host.sh(f"blkid --probe --output value --match-tag TYPE {disk}") == "ext4"


def test_a_move_that_docker_does_not_survive_is_undone(host: Server, disk: str) -> None:
    files = host.sh(FILES)
    move = {"device": disk, "wipe_device": disk, "move_existing": True, "allow_restart": True}

    host.refusal("provision_docker", daemon_options={"bridge": "nosuchbridge"}, **move)

    assert host.info(".DockerRootDir") == "/var/lib/docker"
    assert host.sh(FILES) == files
    assert "Nothing is overwritten" in host.refusal("provision_docker", **move)
    host.sh(f"rm -r {HOME}/docker")


def test_a_move_keeps_every_file_and_the_original(host: Server, disk: str) -> None:
    files, engine = host.sh(FILES), host.info(".ID")
    move = {"device": disk, "wipe_device": disk, "move_existing": True, "allow_restart": True}
    predicted = host.apply("provision_docker", check_mode=True, **move)

    result = host.apply("provision_docker", **move)

    assert result["changes"] == predicted["changes"]
    assert (host.info(".DockerRootDir"), host.info(".ID")) == (f"{HOME}/docker", engine)
    assert host.sh(f"findmnt --noheadings --output SOURCE,FSTYPE {HOME}").split() == [disk, "xfs"]
    assert host.sh(FILES) == files
    assert "/var/lib/docker.before-move" in warnings(result)
    assert host.sh("cat /var/lib/docker.before-move/volumes/data/_data/file") == "two"

    host.sh("rm -r /var/lib/docker.before-move; docker restart theirs")
    assert host.sh(FILES) == files, "something still pointed into the original"
    assert not host.apply("provision_docker", **move)["changed"], "the consent to wipe must not wipe again"
