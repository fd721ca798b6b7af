"""Where Docker goes, and everything that the docker_xfs role refuses."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._provision.disks import Disk, Mount
from ansible_collections.gpulab.core.plugins.module_utils._provision.docker_plan import (
    DockerPlan,
    Root,
    RootFacts,
    plan_docker,
)
from ansible_collections.gpulab.core.plugins.module_utils._provision.docker_settings import DockerSettings
from ansible_collections.gpulab.core.plugins.module_utils._provision.dockerd import Daemon
from ansible_collections.gpulab.core.plugins.module_utils._provision.report import Report
from ansible_collections.gpulab.core.plugins.module_utils._provision.storage_plan import GIB, Storage, StorageFacts

HOME, IMAGE = "/var/lib/docker-xfs", "/var/lib/docker-xfs.img"
EXT4 = Mount("/", "8:1", "ext4", "/dev/sda1", free=100 * GIB)
XFS = Mount(HOME, "7:0", "xfs", "/dev/loop0", quotas=True, ftype=True, reflink=True, size=10 * GIB, free=9 * GIB)
BLANK = Disk("/dev/sdb", "block", 500 * GIB)
OUR_IMAGE = Disk(IMAGE, "file", 10 * GIB, uuid="1234", contents="data of type xfs", in_use=True)

BARE_DISKS = StorageFacts(None, Disk(IMAGE), room_for_image=100 * GIB)
OUR_DISKS = replace(BARE_DISKS, image=OUR_IMAGE, mounted=XFS, unit_source=IMAGE)
BARE = RootFacts(
    docker=Root("/var/lib/docker", EXT4),
    docker_target=Root(f"{HOME}/docker", EXT4),
    containerd=Root("/var/lib/containerd", EXT4),
    containerd_target=Root(f"{HOME}/containerd", EXT4),
)
USED = replace(BARE, docker=replace(BARE.docker, has_files=True, holds_data=True, store="overlay2"))
OUR_ROOT = Root(f"{HOME}/docker", XFS, has_files=True, holds_data=True, store="overlay2")
OURS = replace(BARE, docker=OUR_ROOT, docker_target=OUR_ROOT)
ABSENT = Daemon()
RUNNING = Daemon(installed=True, active=True, store="overlay2")
OUR_DAEMON = replace(RUNNING, config={"data-root": f"{HOME}/docker", "storage-driver": "overlay2"})


def decide(
    daemon: Daemon = ABSENT, roots: RootFacts = BARE, disks: StorageFacts = BARE_DISKS, **settings: Any
) -> tuple[DockerPlan, Report]:
    report = Report()
    return plan_docker(DockerSettings(**settings), daemon, roots, disks, report), report


def accepted(*facts: Any, **settings: Any) -> DockerPlan:
    plan, report = decide(*facts, **settings)
    assert report.problems == []
    return plan


def refusal(*facts: Any, **settings: Any) -> str:
    return " ".join(decide(*facts, **settings)[1].problems)


def on_device(device: Disk, disks: StorageFacts = BARE_DISKS) -> tuple[Daemon, RootFacts, StorageFacts]:
    return ABSENT, BARE, replace(disks, device=device)


def test_a_fresh_host_gets_an_image_and_overlay2_by_name() -> None:
    plan = accepted()
    assert plan.storage == Storage("image", "create", 50 * GIB, free=50 * GIB)
    assert plan.config == {"data-root": f"{HOME}/docker", "storage-driver": "overlay2"}
    assert (plan.guard, plan.containerd_move) == (HOME, None)


def test_a_provisioned_host_needs_nothing() -> None:
    plan, report = decide(OUR_DAEMON, OURS, OUR_DISKS, move_existing=True)
    assert (plan.config, plan.moves, plan.storage) == (OUR_DAEMON.config, [], Storage("image", free=XFS.free))
    assert report == Report()


@pytest.mark.parametrize(("room", "size"), [(6, 1), (9, 4), (11, 5), (2001, 1000)])
def test_the_default_image_leaves_room(room: int, size: int) -> None:
    plan = accepted(ABSENT, BARE, replace(BARE_DISKS, room_for_image=room * GIB))
    assert plan.storage == Storage("image", "create", size * GIB, free=size * GIB)


@pytest.mark.parametrize(
    ("facts", "settings", "words"),
    [
        ({"room_for_image": 5 * GIB}, {}, "Only 5G is free"),
        ({}, {"image_size": 100 * GIB}, "must keep 1G"),
        ({}, {"image_size": GIB // 4}, "Give 512M or more"),
        ({"image": Disk(IMAGE, "file", GIB)}, {}, "was not made by this role"),
        ({"image": OUR_IMAGE}, {}, "is in use, but not at"),
        ({"unit_source": IMAGE}, {}, "is gone"),
        ({"home_has_files": True}, {}, "a mount would hide"),
        ({"mounted": XFS}, {}, "docker_xfs_existing_mount"),
        ({"loop_devices": False}, {}, "no loop devices"),
        ({"kernel_xfs": False}, {}, "has no XFS"),
        ({"kernel_quotas": False}, {"require_quotas": True}, "no XFS project quotas"),
        ({}, {"existing_mount": HOME}, "is not a mount point"),
        ({"mounted": replace(XFS, fstype="ext4")}, {"existing_mount": HOME}, "is ext4, not XFS"),
        ({"mounted": replace(XFS, ftype=False)}, {"existing_mount": HOME}, "ftype=0"),
    ],
)
def test_storage_that_cannot_be_had(facts: dict[str, Any], settings: dict[str, Any], words: str) -> None:
    assert words in refusal(ABSENT, BARE, replace(BARE_DISKS, **facts), **settings)


def test_a_kernel_without_quotas_is_a_warning() -> None:
    _plan, report = decide(ABSENT, BARE, replace(BARE_DISKS, kernel_quotas=False))
    assert report.problems == []
    assert "cannot be enforced" in report.warnings[0]


def test_a_growth_that_was_interrupted_is_finished() -> None:
    disks = replace(OUR_DISKS, image=replace(OUR_IMAGE, size=20 * GIB), room_for_image=0)
    assert accepted(OUR_DAEMON, OURS, disks, image_size=20 * GIB).storage == Storage(
        "image", "grow", 20 * GIB, 19 * GIB
    )


@pytest.mark.parametrize(
    ("device", "wipe", "action"),
    [
        (BLANK, "", "format"),
        (BLANK, "/dev/sdb", "format"),
        (replace(BLANK, contents="data of type ext4"), "/dev/sdb", "wipe"),
        (replace(BLANK, contents="data of type xfs", uuid="1234"), "/dev/sdb", ""),
    ],
)
def test_what_happens_to_a_device(device: Disk, wipe: str, action: str) -> None:
    storage = accepted(*on_device(device), device="/dev/sdb", wipe_device=wipe).storage
    assert storage and storage.action == action


@pytest.mark.parametrize(
    ("device", "wipe", "words"),
    [
        (Disk("/dev/sdb"), "", "does not exist"),
        (replace(BLANK, kind="file"), "/dev/sdb", "is not a block device"),
        (replace(BLANK, size=GIB // 8), "", "512M or more"),
        (replace(BLANK, contents="data of type xfs"), "", "holds data of type xfs"),
        (replace(BLANK, contents="data of type xfs"), "/dev/sdc", "holds data of type xfs"),
        (replace(BLANK, in_use=True), "/dev/sdb", "is in use"),
    ],
)
def test_devices_that_are_refused(device: Disk, wipe: str, words: str) -> None:
    plan, report = decide(*on_device(device), device="/dev/sdb", wipe_device=wipe)
    assert words in report.problems[0]
    assert plan.storage and not plan.storage.action


def test_consent_to_wipe_does_not_pass_to_a_disk_that_took_the_name_at_boot() -> None:
    disks = replace(BARE_DISKS, device=replace(BLANK, contents="data of type ext4"), mounted=XFS)
    disks = replace(disks, unit_source="/dev/disk/by-uuid/1234")
    assert "which is not /dev/sdb" in refusal(OUR_DAEMON, OURS, disks, device="/dev/sdb", wipe_device="/dev/sdb")


def test_a_device_stays_in_use_when_the_inventory_forgets_it() -> None:
    disks = replace(BARE_DISKS, mounted=XFS, unit_source="/dev/disk/by-uuid/1234")
    assert accepted(OUR_DAEMON, OURS, disks).storage == Storage("unit", free=XFS.free)


def test_a_docker_with_data_stays_with_a_warning() -> None:
    plan, report = decide(RUNNING, USED, replace(BARE_DISKS, device=BLANK), device="/dev/sdb")
    assert (plan.storage, plan.moves, plan.config, plan.guard, report.problems) == (None, [], {}, "", [])
    assert "/dev/sdb is not used" in report.warnings[0]


def test_data_that_a_removed_docker_left_is_not_hidden() -> None:
    plan = accepted(ABSENT, USED)
    assert (plan.storage, plan.root, plan.config) == (None, "/var/lib/docker", {})


def test_a_docker_on_its_own_xfs_only_gets_the_guard() -> None:
    roots = replace(USED, docker=replace(USED.docker, mount=replace(XFS, point="/var")))
    plan, report = decide(RUNNING, roots)
    assert (plan.storage, plan.guard, plan.config, report) == (None, "/var", {}, Report())


def test_an_empty_docker_moves_unless_someone_chose_its_place() -> None:
    roots = replace(BARE, docker=replace(BARE.docker, has_files=True))
    assert [move.copy for move in accepted(RUNNING, roots).moves] == [True]
    assert accepted(replace(RUNNING, config={"data-root": "/data"}), roots).moves == []


@pytest.mark.parametrize(
    ("daemon", "roots", "words"),
    [
        (replace(RUNNING, running=("web",)), USED, "stops web"),
        (replace(RUNNING, flags={"data-root": "/var/lib/docker"}), USED, "with --data-root"),
        (replace(RUNNING, store="zfs"), USED, "zfs storage driver"),
        (RUNNING, replace(USED, docker_target=OUR_ROOT), "Nothing is overwritten"),
        (RUNNING, replace(USED, docker=replace(USED.docker, path="/var/lib")), "would be inside"),
        (RUNNING, replace(USED, docker=Root("/x/d", replace(XFS, point="/x"), True, True, True)), "lose their limits"),
        (RUNNING, replace(USED, docker=Root("/x", replace(EXT4, point="/x"), True, True, True)), "is a mount point"),
        (replace(RUNNING, store="containerd"), replace(USED, containerd_is_shared=True), "not Docker's"),
    ],
)
def test_moves_that_are_refused(daemon: Daemon, roots: RootFacts, words: str) -> None:
    assert words in refusal(daemon, roots, move_existing=True)


def test_a_move_that_died_after_its_link_is_finished() -> None:
    plan = accepted(Daemon(installed=True), OURS, OUR_DISKS, move_existing=True)
    assert (plan.moves, plan.config["data-root"], plan.guard) == ([], f"{HOME}/docker", HOME)


def test_a_docker_whose_disk_is_away_is_not_taken_for_a_new_one() -> None:
    assert "/data, which is not mounted" in refusal(Daemon(installed=True), replace(BARE, missing_mount="/data"))


def test_the_containerd_store_on_a_fresh_host_takes_containerd_along() -> None:
    plan = accepted(image_store="containerd", daemon_options={"features": {"cdi": True}})
    assert plan.config == {"data-root": f"{HOME}/docker", "features": {"cdi": True, "containerd-snapshotter": True}}
    assert [move.target for move in plan.moves] == [f"{HOME}/docker", f"{HOME}/containerd"]
    assert plan.guard_containerd


def test_images_that_only_containerd_holds_count_as_data() -> None:
    roots = replace(BARE, containerd=replace(BARE.containerd, has_files=True, holds_data=True))
    plan = accepted(replace(RUNNING, store="containerd"), roots)
    assert (plan.store, plan.moves, plan.config) == ("containerd", [], {})


def test_an_empty_docker_can_switch_stores() -> None:
    roots = replace(OURS, docker=replace(OUR_ROOT, holds_data=False), docker_target=BARE.docker_target)
    plan = accepted(OUR_DAEMON, roots, OUR_DISKS, image_store="containerd")
    assert plan.config == {"data-root": f"{HOME}/docker", "features": {"containerd-snapshotter": True}}


def test_our_disk_in_a_reinstalled_host_keeps_its_store_and_its_data() -> None:
    roots = replace(
        BARE, docker=replace(BARE.docker, has_files=True), docker_target=replace(OUR_ROOT, store="containerd")
    )
    plan = accepted(RUNNING, roots, OUR_DISKS)
    assert (plan.store, [move.copy for move in plan.moves]) == ("containerd", [False, False])


def test_a_flag_with_the_same_value_is_not_repeated_in_the_file() -> None:
    daemon = Daemon(installed=True, flags={"storage-driver": "overlay2", "debug": "true"})
    assert accepted(daemon, daemon_options={"debug": True}).config == {"data-root": f"{HOME}/docker"}


def test_a_directory_of_someone_elses_is_not_taken_for_dockers_root() -> None:
    roots = replace(BARE, docker_target=Root(f"{HOME}/docker", XFS, has_files=True))
    assert "holds files that are not Docker's" in refusal(ABSENT, roots, OUR_DISKS)
