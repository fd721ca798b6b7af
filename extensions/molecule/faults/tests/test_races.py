from concurrent.futures import ThreadPoolExecutor

from shared.gpu_lab import BUSYBOX, uuids
from shared.operations import OPERATIONS, SECOND, assert_sound, prepare


def at_once(rig, requests):
    """Meanwhile the timer's service runs again and again, and must never fail."""
    with ThreadPoolExecutor(len(requests)) as pool:
        runs = [pool.submit(rig.module, "gpu_container", request) for request in requests]
        rig.run("gpulab sample")
        while not all(run.done() for run in runs):
            rig.run("gpulab sample")
    return [run.result() for run in runs]


def test_sixteen_runs_at_once_share_eight_cards(rig, lab):
    results = at_once(rig, [{"name": f"c{number}", "image": BUSYBOX, "gpus": 1} for number in range(16)])
    winners = [result["container"] for result in results if not result.get("failed")]
    assert len(winners) == len(set().union(*map(uuids, winners))) == len(lab.in_docker()) == 8
    assert lab.claims() == {f"gpu/{uuid}": winner["name"] for winner in winners for uuid in uuids(winner)}
    assert all("0 are free" in result["msg"] for result in results if result.get("failed"))


def test_two_runs_on_one_container_take_turns(rig, lab):
    prepare(lab, OPERATIONS["change"])
    results = at_once(rig, [{"name": "me", "gpus": 2}, {"name": "me", "gpus": 3}])
    assert sorted(result["container"]["version"] for result in results) == [1, 2]
    assert assert_sound(lab, SECOND)[0]["version"] == 2


def test_the_timer_finishes_a_change_that_was_killed(lab):
    change = OPERATIONS["change"]
    prepare(lab, change)
    lab.rig.sabotage(change.module, change.args, "kill", "before docker start #1")
    assert "was finished" in lab.rig.out("gpulab sample")
    assert assert_sound(lab, SECOND)[0]["version"] == 1
