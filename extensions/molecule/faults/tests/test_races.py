from concurrent.futures import ThreadPoolExecutor

from shared.gpu_lab import BUSYBOX, uuids


def at_once(lab, requests):
    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(lambda request: lab.rig.module("gpu_container", request), requests))


def test_sixteen_runs_at_once_share_eight_cards(lab):
    results = at_once(lab, [{"name": f"c{number}", "image": BUSYBOX, "gpus": 1} for number in range(16)])
    winners = [result["container"] for result in results if not result.get("failed")]
    assert len(winners) == len(set().union(*map(uuids, winners))) == len(lab.in_docker()) == len(lab.claims()) == 8
    assert all("0 are free" in result["msg"] for result in results if result.get("failed"))


def test_two_runs_on_one_container_take_turns(lab):
    lab.container("me", image=BUSYBOX, gpus=1)
    lab.sh("me-0", "echo thesis > /thesis")
    results = at_once(lab, [{"name": "me", "gpus": 2}, {"name": "me", "gpus": 3}])
    assert sorted(result["container"]["version"] for result in results) == [1, 2]
    assert lab.in_docker() == {"me-2": "running"} and lab.sh("me-2", "cat /thesis") == "thesis"
