"""An etcd that is wiped, an admin's hands, a full disk and a driver that hangs."""

import pytest
from shared.gpu_lab import BUSYBOX, DOCKER_ROOT, uuids, warnings_of
from shared.operations import ME, OPERATIONS, SECOND, assert_done, assert_sound, prepare

CHANGE = OPERATIONS["change"]
BEFORE_THE_SWAP, AFTER_THE_SWAP = "before file exchange #1", "before docker start #1"


def kill_a_change(lab, point):
    prepare(lab, CHANGE)
    assert lab.rig.sabotage(CHANGE.module, CHANGE.args, "kill", point)[1] is None


def test_after_a_wipe_of_etcd_everything_is_taken_back_and_nothing_restarts(lab):
    prepare(lab, OPERATIONS["keep"])
    lab.container("me", gpus=2, memory="1G")
    lab.container("resting", image=BUSYBOX, gpus=1, ports=[22], state="stopped")
    claims, started, in_docker = lab.claims(), lab.started_at("me-1"), lab.in_docker()
    lab.etcdctl("del --prefix /gpulab/")

    result = lab.call("gpu_roster")

    assert result["undeclared"] == ["me", "resting"] and "taken back" in warnings_of(result)
    assert (lab.claims(), lab.started_at("me-1"), lab.in_docker()) == (claims, started, in_docker)
    me = assert_sound(lab, SECOND)[0]
    assert (me["memory"], me["kept_versions"]) == (1 << 30, [0])
    assert not lab.call("gpu_volume", name="data")["changed"]


@pytest.mark.parametrize("point", [BEFORE_THE_SWAP, AFTER_THE_SWAP])
def test_etcd_wiped_in_the_middle_of_a_handover_loses_nothing(lab, point):
    kill_a_change(lab, point)
    lab.etcdctl("del --prefix /gpulab/")
    result = lab.call("gpu_roster", containers=[{**ME, "gpus": 3}], volumes=[{"name": "data"}])
    assert result["volumes"][0]["changes"] == []
    assert_done(lab, CHANGE)


@pytest.mark.parametrize(
    ("state", "by_hand", "repair"),
    [
        ("started", "docker stop me-0", "repaired: it is stopped in Docker"),
        ("started", "docker pause me-0", "repaired: it is paused in Docker"),
        ("started", "docker rename me-0 mine", "repaired: it is named mine in Docker"),
        ("stopped", "docker start me-0", "state: started -> stopped"),
    ],
)
def test_what_an_admin_did_by_hand_is_put_back(lab, state, by_hand, repair):
    prepare(lab, CHANGE)
    lab.container("me", state=state)
    lab.rig.run(by_hand)
    assert lab.container("me", state=state)["changes"] == [repair]
    assert assert_sound(lab, SECOND)[0]["state"] == state


def test_a_container_that_was_started_by_hand_does_not_share_its_cards(lab):
    prepare(lab, CHANGE)
    card = uuids(lab.container("me"))
    lab.container("me", state="stopped")
    lab.container("taker", image=BUSYBOX, gpu_ids=list(card), ports=[22])
    lab.rig.run("docker start me-0")
    assert not uuids(lab.container("me")) & card
    assert_sound(lab, SECOND)


def test_a_removed_container_is_reported_by_every_run_and_never_made_again_empty(lab):
    prepare(lab, CHANGE)
    lab.rig.run("docker rm --force me-0")
    assert "LOST" in warnings_of(lab.call("gpu_roster"))
    assert "LOST" in lab.refused("gpu_roster", containers=[ME])
    assert lab.in_docker() == {} and lab.claims() == {"port/40000/tcp": "me"}


def test_removing_the_container_that_has_the_disk_is_reported_and_no_empty_one_starts(lab):
    kill_a_change(lab, AFTER_THE_SWAP)
    lab.rig.run("docker rm me-1")
    assert "LOST" in lab.refused("gpu_container", name="me")
    assert lab.in_docker() == {"me-0": "exited"}


@pytest.mark.parametrize("by_hand", ["docker rm me-0", "docker rename me-1 mine", "docker start me-1"])
def test_a_handover_that_an_admin_meddled_in_is_finished(lab, by_hand):
    kill_a_change(lab, AFTER_THE_SWAP)
    lab.rig.run(by_hand)
    lab.container("me")
    assert_done(lab, CHANGE)


def test_files_written_to_the_emptied_container_are_set_aside_and_survive_a_wipe(lab):
    kill_a_change(lab, AFTER_THE_SWAP)
    lab.rig.run("docker start me-0; docker exec me-0 sh -c 'echo notes > /notes'")
    lab.container("me")
    lab.etcdctl("del --prefix /gpulab/")
    lab.call("gpu_roster", containers=[{**ME, "gpus": 3}])
    (aside,) = lab.in_docker().keys() - {"me-1"}
    assert lab.rig.out(f"docker cp {aside}:/notes - | tar xO") == "notes"
    assert lab.sh("me-1", "cat /thesis") == SECOND


def test_on_a_full_disk_nothing_is_stopped_that_could_not_start_again(lab):
    prepare(lab, OPERATIONS["restore"])
    started, filler = lab.started_at("me-0"), f"{DOCKER_ROOT}/../filler"
    lab.rig.run(f"fallocate -l $(($(df --output=avail -B1M {DOCKER_ROOT} | tail -1) - 16))M {filler}")
    try:
        for module, change in (
            ("gpu_container", {"name": "me", "gpus": 2}),
            ("gpu_container", {"name": "me", "restart": True}),
            ("gpu_snapshot", OPERATIONS["restore"].args),
        ):
            assert "Delete snapshots, images or files" in lab.refused(module, **change)
        assert lab.started_at("me-0") == started
        assert lab.call("gpu_snapshot", container="me", name="safe", state="absent")["changed"]
    finally:
        lab.rig.run(f"rm {filler}")
    assert_sound(lab, SECOND)


def test_a_container_that_was_stopped_on_a_full_disk_stays_stopped_when_docker_restarts(lab):
    stop = OPERATIONS["stop"]
    prepare(lab, stop)
    lab.rig.sabotage(stop.module, stop.args, "fill", "before docker stop #1")
    lab.call(stop.module, **stop.args)
    lab.rig.run("systemctl reset-failed; systemctl restart docker")
    assert_done(lab, stop)


def test_a_driver_that_hangs_stops_nothing_and_does_not_hold_the_host(lab, rig):
    prepare(lab, CHANGE)
    started = lab.started_at("me-0")
    lab.rig.run("fake-gpu driver hang")
    # In a process of its own, which has to exit with a thread still in the driver.
    assert "did not answer" in rig.module(CHANGE.module, CHANGE.args)["msg"]
    assert lab.started_at("me-0") == started
    lab.rig.run("fake-gpu driver ok")
    lab.call(CHANGE.module, **CHANGE.args)
    assert_done(lab, CHANGE)
