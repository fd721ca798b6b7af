"""A container that has used up both its limits changes hosts. The tests run in order."""

from __future__ import annotations

import pytest
from shared import vm_lab
from shared.rig import Rig
from shared.vm_lab import MIB, NAME, Lab

PLACES = ("/root", "/data")
LINKS = "mkdir project && echo thesis > project/text && ln project/text hard && ln -s text project/soft && mkfifo pipe"
READ = "md5sum full hard project/soft && stat -c '%n %F %h' hard pipe project/soft"


def read(lab: Lab) -> list[str]:
    with lab.shell() as shell:
        return [shell.out(f"cd {place} && {READ}") for place in PLACES]


@pytest.fixture(scope="module")
def before(rig: Rig) -> list[str]:
    source = Lab(rig)
    with source.shell() as shell:
        for place in PLACES:
            shell.out(f"cd {place} && {LINKS}")
            assert shell.fill("full") > 4 * MIB
    source.call("gpu_snapshot", container=NAME, name="full")
    return read(source)


@pytest.fixture(scope="module")
def lab(rig: Rig, before: list[str]) -> Lab:
    rig.playbook("move", {"move_container": NAME, "move_to": "lab2"})
    return Lab(rig, "lab2")


def test_its_files_arrive_and_leave_the_source(rig: Rig, lab: Lab, before: list[str]) -> None:
    assert read(lab) == before
    assert rig.out("docker ps -aq; docker volume ls -q", "lab1") == ""


def test_the_files_that_came_along_count_against_the_limits(lab: Lab) -> None:
    with lab.shell() as shell:
        for place in PLACES:
            shell.out(f"cd {place} && truncate -s {4 * MIB} full")
            assert shell.df(place) == 8 * MIB
            assert 0 < shell.fill("more") <= 4 * MIB
            shell.out("rm more full")


def test_they_can_be_linked_and_renamed_beside_new_ones(lab: Lab) -> None:
    """XFS refuses a link from one project into another. mv would hide that by copying, so the inode is compared."""
    with lab.shell() as shell:
        for place in PLACES:
            inodes = shell.out(f"cd {place} && stat -c %i hard pipe project/soft")
            shell.out("mkdir new && ln hard new/hard && mv pipe project/soft new")
            assert shell.out("stat -c %i new/hard new/pipe new/soft") == inodes


def test_the_disk_and_the_volume_are_resized_there(lab: Lab) -> None:
    vm_lab.check_system_disk_grows_live(lab, 8 * MIB, 16 * MIB)
    lab.call("gpu_volume", name="data", size="12M")
    with lab.shell() as shell:
        shell.assert_limited("/data", 12 * MIB)


def test_its_snapshot_is_restored_there(lab: Lab, before: list[str]) -> None:
    lab.call("gpu_snapshot", container=NAME, name="full", state="restored")
    with lab.shell() as shell:
        assert shell.out(f"cd /root && {READ}") == before[0]
