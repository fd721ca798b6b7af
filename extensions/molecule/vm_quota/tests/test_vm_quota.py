"""Limits on a kernel that enforces them. The tests run in order, on the lab that `site` made from a blank disk."""

from __future__ import annotations

import re

import pytest
from shared import vm_lab
from shared.rig import Rig
from shared.vm_lab import MIB, NAME, Lab

XFS = "/var/lib/docker-xfs"


@pytest.fixture(scope="module")
def lab(rig: Rig) -> Lab:
    return Lab(rig)


def project_of(rig: Rig, directory: str) -> int:
    return int(rig.out(f"xfs_io -r -c lsproj {directory}").split()[-1])


def hard_limits(rig: Rig) -> dict[int, int]:
    rows = [line.split() for line in rig.out(f"xfs_quota -x -c 'report -p -b -n -N' {XFS}").splitlines() if line]
    return {int(row[0].lstrip("#")): int(row[3]) * 1024 for row in rows}


def disk_project(lab: Lab, docker_name: str) -> int:
    return project_of(lab.rig, lab.docker(f"containers/{docker_name}/json")["GraphDriver"]["Data"]["UpperDir"])


def megabytes_in(message: str) -> list[float]:
    return [float(figure) for figure in re.findall(r"(\d+(?:\.\d+)?)M\b", message)]


def test_site_turned_the_blank_disk_into_dockers_root(rig: Rig, lab: Lab) -> None:
    info = lab.docker("info")
    source, kind, options = rig.out(f"findmnt -no SOURCE,FSTYPE,OPTIONS --target {info['DockerRootDir']}").split()
    assert (source, kind, info["Driver"]) == ("/dev/vdb", "xfs", "overlay2")
    assert "prjquota" in options.split(",")
    assert {"ftype=1", "reflink=1"} <= set(re.split(r"[\s,]+", rig.out(f"xfs_info {XFS}")))


def test_a_volume_is_limited_and_resized_under_a_running_process(lab: Lab) -> None:
    with lab.shell() as shell:
        assert shell.df("/data") == 8 * MIB
        assert 4 * MIB < shell.fill("/data/growing") <= 8 * MIB

        volume = lab.call("gpu_volume", name="data", size="24M")["volume"]

        assert (volume["size"], volume["enforced"]) == (24 * MIB, True)
        assert 4 * MIB < volume["used"] <= 8 * MIB
        assert shell.df("/data") == 24 * MIB
        assert 16 * MIB < shell.fill("/data/growing") <= 24 * MIB


def test_a_volume_shrinks_but_not_below_what_it_holds(lab: Lab) -> None:
    with lab.shell() as shell:
        asked, held = megabytes_in(lab.refusal("gpu_volume", name="data", size="12M"))
        assert asked == 12
        assert 16 < held <= 24
        assert shell.df("/data") == 24 * MIB

        shell.out("truncate -s 1048576 /data/growing")
        lab.call("gpu_volume", name="data", size="12M")
        shell.assert_limited("/data", 12 * MIB)


def test_each_resize_is_a_version_of_the_volume(lab: Lab) -> None:
    (volume,) = lab.call("gpu_volume_info", name="data")["volumes"]
    history = [(event["version"], event["action"]) for event in volume["history"]]
    assert history == [(0, "created"), (1, "resized"), (2, "resized")]
    assert (volume["version"], volume["size"], volume["drift"]) == (2, 12 * MIB, [])


def test_the_system_disk_is_limited_and_resized_under_a_running_process(lab: Lab) -> None:
    vm_lab.check_system_disk_grows_live(lab, 8 * MIB, 16 * MIB)


def test_the_limit_and_the_files_pass_to_the_version_with_more_gpus(lab: Lab) -> None:
    vm_lab.check_gpu_change_keeps_files_and_limit(lab)


def test_the_new_versions_disk_is_resized_under_a_running_process(lab: Lab) -> None:
    vm_lab.check_system_disk_grows_live(lab, 16 * MIB, 24 * MIB)


def test_a_full_disk_changes_gpus_cannot_shrink_and_grows_while_stopped(lab: Lab) -> None:
    with lab.shell() as shell:
        size = shell.fill("/root/full")
    changed = lab.change(gpus=1)
    with lab.shell() as shell:
        shell.assert_uses(changed)
        assert shell.df("/") == 24 * MIB
    asked, held = megabytes_in(lab.refusal("gpu_container", name=NAME, disk_size="8M"))
    assert asked == 8
    assert 16 < held <= 24

    assert lab.change(state="stopped")["state"] == "stopped"
    lab.change(state="started", disk_size="32M")

    with lab.shell() as shell:
        assert int(shell.out("stat -c %s /root/full")) == size
        shell.assert_limited("/", 32 * MIB)


def test_a_snapshot_does_not_count_against_the_limit(lab: Lab) -> None:
    """The disk is more than half full, so a second copy of it would not fit."""
    lab.call("gpu_snapshot", container=NAME, name="before")
    with lab.shell() as shell:
        shell.out("rm /root/full")
        assert 28 * MIB < shell.fill("/root/other") <= 32 * MIB
        shell.out("rm /root/other")


def test_a_restored_snapshot_counts_against_the_limit(lab: Lab) -> None:
    lab.call("gpu_snapshot", container=NAME, name="before", state="restored")
    with lab.shell() as shell:
        restored = int(shell.out("stat -c %s /root/full"))
        assert shell.df("/") == 32 * MIB
        assert 0 < shell.fill("/root/other") <= 32 * MIB - restored
        shell.out("rm /root/other /root/full")


def test_cards_from_the_legacy_hook_survive_a_reload_and_a_memory_change(lab: Lab) -> None:
    assert [request["Driver"] for request in lab.inspect()["HostConfig"]["DeviceRequests"]] == ["nvidia"]
    vm_lab.check_cards_survive_reload_and_memory_change(lab)


def test_after_a_reboot_without_etcd_the_container_has_its_cards_port_and_limits(lab: Lab) -> None:
    vm_lab.check_reboot_without_etcd(lab)


def test_dockers_own_size_option_never_shares_a_project_with_ours(rig: Rig, lab: Lab) -> None:
    """Docker chooses where its IDs start when it starts. Since the reboot, it has chosen with ours on the disk."""
    volume = lab.docker("volumes/data")["Options"]["device"]
    ours = {disk_project(lab, lab.container["docker_name"]): 32 * MIB, project_of(rig, volume): 12 * MIB}

    rig.run("docker create --name foreign --storage-opt size=40M gpulab-test/busybox true")
    later = lab.call(
        "gpu_roster",
        volumes=[{"name": "later", "size": "5M"}],
        containers=[{"name": "later", "image": "gpulab-test/busybox", "disk_size": "6M", "state": "stopped"}],
    )
    rig.run("docker create --name foreign-later --storage-opt size=44M gpulab-test/busybox true")

    ours[project_of(rig, next(item["path"] for item in later["volumes"] if item["name"] == "later"))] = 5 * MIB
    ours[disk_project(lab, "later-0")] = 6 * MIB
    dockers = {disk_project(lab, "foreign"): 40 * MIB, disk_project(lab, "foreign-later"): 44 * MIB}
    assert len(ours.keys() | dockers.keys()) == 6
    limits = hard_limits(rig)
    assert {project: limits[project] for project in ours | dockers} == ours | dockers
