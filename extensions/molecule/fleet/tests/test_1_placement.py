"""Starts from the twelve containers that converge.yml placed, as check mode had predicted."""

from __future__ import annotations

import json
from pathlib import Path

import yaml
from fleet_lab import BUSYBOX, FILES, containers, ok, refusal, view
from prometheus_client.parser import text_string_to_metric_families
from shared.rig import Rig


def declared() -> list[dict[str, object]]:
    entries = yaml.safe_load((FILES.parent / "group_vars/gpu_hosts.yml").read_text())["lab_fleet_containers"]
    return json.loads(json.dumps(entries, default=str))


def test_twelve_containers_fill_two_hosts_and_leave_the_third_free(rig: Rig) -> None:
    found = containers(rig)
    assert {name: len(item["gpus"]) for name, item in found.items()} == {
        entry["name"]: entry.get("gpus", 0) for entry in declared()
    }
    assert {item["host"] for item in found.values()} == {"lab1", "lab2"}
    assert found["c1"]["host"] == "lab2"
    assert (found["a1"]["expires"], found["b1"]["expires"]) == ("2999-01-31", "2999-01-31T12:00:00Z")
    with_volume = [host["name"] for host in view(rig)["hosts"] if host["volumes"]]
    assert with_volume == [found["a0"]["host"]] == [found["a2"]["host"]]


def test_a_limited_run_moves_nothing_and_refuses_what_does_not_fit(rig: Rig) -> None:
    before = containers(rig)
    entries = [{**entry, "host": "lab3"} if entry["name"] == "c1" else entry for entry in declared()]
    entries += [{"name": "huge", "gpus": 9}, {"name": "late", "gpus": 1}]
    variables = {"lab_fleet_containers": entries, "lab_undeclared": "remove"}
    done = rig.playbook("apply", variables, ["--limit", "lab2,lab3"], check=False)
    said = " ".join(done.stdout.split())
    assert done.returncode
    assert "No host has room for huge (gpus: 9): lab1 is not in this run; lab2 has no card free; lab3 has" in said
    assert "c1 is declared with host: lab3, but it is on lab2" in said
    after = containers(rig)
    assert after.pop("late")["host"] == "lab3"
    assert after == before


def test_the_status_shows_loads_intruders_and_hosts_that_are_down(rig: Rig, tmp_path: Path) -> None:
    found = containers(rig)
    rig.run("fake-gpu process 7 1; fake-gpu lose 6; gpulab sample", "lab3")
    for host in ("lab1", "lab2"):
        rig.run("gpulab sample", host)
    fleet = ok(rig.module("gpu_fleet_info", {}, "lab2"))
    cards = {card["index"]: card for card in fleet["hosts"][2]["gpus"]}
    assert (cards[7]["status"], cards[7]["intruders"], cards[6]["status"]) == ("busy", ["process 1"], "faulty")
    assert {card["status"] for card in fleet["hosts"][0]["gpus"]} == {"idle"}
    assert {"name": "<script>", "gpus": 4, "max_gpus": 6}.items() <= fleet["owners"][0].items()

    # lab1 is unreachable for Ansible: nothing listens on that port of the test host.
    variables = {
        "status_page": str(tmp_path / "page.html"),
        "ansible_port": "{{ 9 if inventory_hostname == 'lab1' else 22 }}",
    }
    printed = rig.playbook("status", variables).stdout
    page = (tmp_path / "page.html").read_text()
    assert "lab1: 0 of 8 free" in printed and "used without a claim by process 1" in printed
    assert "<b>&lt;script&gt;</b>" in page and "<script" not in page

    for name, owner in (("a4", "<script>"), ("a1", 'a"b')):
        text = rig.run("cat /var/lib/prometheus/node-exporter/gpulab.prom", found[name]["host"]).stdout
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        (sample,) = (s for s in samples if s.name == "gpulab_container_gpus" and s.labels["container"] == name)
        assert (sample.labels["owner"], sample.value) == (owner, len(found[name]["gpus"]))


def test_the_doctor_names_a_fix_for_each_fault(rig: Rig) -> None:
    def faults() -> dict[str, str]:
        done = rig.run("gpulab doctor", "lab3", check=False)
        lines = [line.split(maxsplit=2) for line in done.stdout.splitlines()]
        assert {"driver", "toolkit", "docker", "quotas", "etcd", "certificates"} <= {line[1] for line in lines}
        assert done.returncode == any(line[0] == "FAULT" for line in lines)
        # The sandbox has quotas only if the machine's kernel has.
        return {line[1]: line[2] for line in lines if line[0] == "FAULT" and line[1] != "quotas"}

    rig.run("fake-gpu reset", "lab3")
    assert faults() == {}
    rig.run("fake-gpu driver mismatch; docker stop late-0", "lab3")
    found = faults()
    rig.run("fake-gpu reset", "lab3")
    assert found.keys() == {"driver", "containers"}
    assert "Reboot the host" in found["driver"] and "gpulab.core.apply" in found["containers"]


def test_what_is_out_of_service_is_not_handed_out(rig: Rig) -> None:
    uuids = [card["uuid"] for card in view(rig)["hosts"][2]["gpus"] if card["container"] is None]
    assert ok(rig.module("gpu_roster", {"gpus_out_of_service": uuids, "out_of_service": True}, "lab3"))["changed"]
    message = refusal(rig.module("gpu_container", {"name": "more", "image": BUSYBOX, "gpus": 1}, "lab3"))
    assert "is out of service" in message
    fleet = {"fleet_containers": [{"name": "more", "image": BUSYBOX}]}
    room = ok(rig.module("fleet_survey", fleet, "lab3"))["room"]
    placed = ok(rig.module("fleet_place", {**fleet, "rooms": [room], "hosts": rig.hosts}, "lab3"))
    assert "lab3 is out of service" in placed["placement"]["failures"]["more"]
