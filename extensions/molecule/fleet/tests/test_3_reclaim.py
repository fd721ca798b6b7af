from __future__ import annotations

import json
from pathlib import Path

from fleet_lab import BUSYBOX, DEBIAN, FILES, clear, containers, etcd_delete, log_in, ok, public_key, view
from shared.rig import Rig

HOST = "lab3"


def test_idle_and_expired_containers_are_warned_and_then_lose_only_their_cards(rig: Rig, tmp_path: Path) -> None:
    clear(rig, HOST)
    etcd_delete(rig, f"/gpulab/v1/hosts/{HOST}/reading")  # With any events that are still unsent.
    entries = [
        {"name": "idle", "image": DEBIAN, "idle_timeout": "2s", "ssh_keys": [public_key(tmp_path)]},
        {"name": "busy", "idle_timeout": "2s"},
        {"name": "unknown", "idle_timeout": "2s"},
        {"name": "expired", "expires": "2020-01-01"},
        {"name": "overdue", "expires": "2020-01-01"},
    ]
    roster = {"containers": entries, "defaults": {"image": BUSYBOX, "gpus": 1}}
    made = {item["name"]: item for item in ok(rig.module("gpu_roster", roster, HOST))["containers"]}
    index = {name: item["gpus"][0]["index"] for name, item in made.items()}
    login = made["idle"]["ssh"]
    rig.run(
        f"""set -e; docker exec idle-0 sh -c 'echo results > /root/mine'
        fake-gpu utilization {index["busy"]} 80; fake-gpu unsupported {index["unknown"]}
        fake-gpu process {index["overdue"]} $(docker inspect -f '{{{{.State.Pid}}}}' overdue-0)""",
        HOST,
    )

    def sample() -> dict[str, dict]:
        rig.run("gpulab sample", HOST)
        return containers(rig)

    warned = rig.wait_for(lambda: sample()["idle"]["warning"], "the warning")
    assert warned["reason"] == "idle" and containers(rig)["idle"]["gpus"]
    assert "The GPUs of idle will be taken back" in log_in(rig, tmp_path, login, login["host_key"])

    # The webhook was down so far. It still gets every event, in order.
    rig.run(
        "cat > /run/webhook.py; systemd-run --collect --unit webhook python3 /run/webhook.py",
        HOST,
        (FILES / "webhook.py").read_text(),
    )
    rig.wait_for(lambda: not rig.run("test -e /run/hooked", HOST, check=False).returncode, "the webhook")
    rig.wait_for(
        lambda: all(item["reclaimed"] for name, item in sample().items() if name in ("idle", "expired")), "both"
    )
    found = containers(rig)
    assert {name: len(found[name]["gpus"]) for name in made} == {
        "idle": 0, "busy": 1, "unknown": 1, "expired": 0, "overdue": 1,
    }  # fmt: skip
    assert rig.out("docker exec idle-1 cat /root/mine", HOST) == "results"
    assert "The GPUs of idle were taken back" in log_in(rig, tmp_path, login, login["host_key"])
    events = [
        json.loads(line)
        for line in rig.out("systemctl stop webhook; cat /run/hooked; rm /run/hooked", HOST).splitlines()
    ]
    assert {name: [event["event"] for event in events if event["container"] == name] for name in made} == {
        "idle": ["warning", "reclaimed"], "busy": [], "unknown": [],
        "expired": ["warning", "reclaimed"], "overdue": ["warning"],
    }  # fmt: skip

    assert not ok(rig.module("gpu_roster", roster, HOST))["changed"]
    etcd_delete(rig, f"/gpulab/v1/hosts/{HOST}/")
    rebuilt = {item["name"]: item for item in ok(rig.module("gpu_roster", roster, HOST))["containers"]}
    assert [(rebuilt[name]["gpus"], rebuilt[name]["reclaimed"]["reason"]) for name in ("idle", "expired")] == [
        ([], "idle"),
        ([], "expired"),
    ]

    entries[0]["renew"], entries[3]["expires"] = True, "2999-01-01"
    renewed = ok(rig.module("gpu_roster", roster, HOST))["containers"]
    assert [(len(item["gpus"]), item["reclaimed"]) for item in renewed] == [(1, None)] * 5
    assert rig.out("docker exec idle-2 cat /root/mine", HOST) == "results"


def test_a_sample_does_not_wait_for_a_run_and_the_timer_takes_samples(rig: Rig, tmp_path: Path) -> None:
    clear(rig, HOST)
    etcd_delete(rig, f"/gpulab/v1/hosts/{HOST}/reading")
    rig.run("flock /run/gpulab.lock gpulab sample", HOST)
    assert not view(rig)["hosts"][2]["stale"]

    etcd_delete(rig, f"/gpulab/v1/hosts/{HOST}/reading")
    assert view(rig)["hosts"][2]["stale"]
    on = {"import_role": {"name": "gpulab.core.gpu_host"}, "vars": {"gpu_host_timer": True}}
    (tmp_path / "on.yml").write_text(json.dumps([{"hosts": HOST, "gather_facts": False, "tasks": [on, on]}]))
    assert rig.playbook(tmp_path / "on.yml").changed == {HOST: 1}
    rig.wait_for(lambda: not view(rig)["hosts"][2]["stale"], "the timer's first sample")
    assert rig.playbook(tmp_path / "on.yml", {"gpu_host_timer": False}).changed == {HOST: 1}
    assert "gpulab-sample" not in rig.out("systemctl list-timers --all --state active", HOST)
