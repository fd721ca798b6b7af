from dataclasses import replace

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._model.entries import parse_volume
from ansible_collections.gpulab.core.plugins.module_utils._model.host import DockerContainer, Engine, Usage
from ansible_collections.gpulab.core.plugins.module_utils._model.records import VolumeRecord
from ansible_collections.gpulab.core.plugins.module_utils._model.roster import Roster
from ansible_collections.gpulab.core.plugins.module_utils._model.spec import VolumeSpec
from hypothesis import given
from hypothesis import strategies as st
from paper_lab import PaperLab, changed, failure

ENTRIES = st.fixed_dictionaries(
    {"name": st.sampled_from("abcd")},
    optional={
        "gpus": st.integers(0, 9) | st.just("all"),
        "state": st.sampled_from(["started", "started", "paused", "stopped", "absent"]),
        "ports": st.lists(st.sampled_from([22, "53/udp", "40001:80"]), unique=True),
        "memory": st.sampled_from(["1G", "2G", 0]),
    },
)
ROSTERS = st.lists(ENTRIES, max_size=4, unique_by=lambda entry: entry["name"]).filter(
    lambda entries: sum("40001:80" in entry.get("ports", ()) for entry in entries) < 2
)


@given(st.lists(st.tuples(ROSTERS, st.sampled_from(["keep", "stop", "remove"])), max_size=12))
def test_random_operations_never_hold_anything_twice_or_leak_it(operations):
    lab = PaperLab()
    for entries, undeclared in operations:
        before = dict(lab.ledger.containers)
        planned = lab.roster(*entries, undeclared=undeclared)
        failed = {item.name for item in planned.failures}
        assert all(lab.ledger.containers.get(name) == before.get(name) for name in failed)
        for record in lab.ledger.containers.values():
            wanted = 0 if record.state == "stopped" else 8 if record.spec.gpus == "all" else record.spec.gpus
            assert len(lab.cards(record.name)) == wanted
            assert len(record.claims) == wanted + len(record.spec.ports)
        assert changed(lab.roster(*entries, undeclared=undeclared)) == []
    lab.roster(undeclared="remove")
    assert not lab.roster({"name": "all", "gpus": 8, "ports": ["40000:22", "40001:80"]}).failures


@pytest.mark.parametrize(
    ("option", "first", "second", "rebuilds"),
    [
        ("gpus", 1, 2, True),
        ("env", {"A": "1", "B": "2"}, {"A": "1"}, True),
        ("secret_env", {"A": "1"}, {"A": "2"}, True),
        ("command", "sleep 1", ["sleep", 2], True),
        ("ports", [22], [22, 80], True),
        ("volumes", ["/a:/a"], ["/a:/a:ro"], True),
        ("shm_size", "1G", "2G", True),
        ("memory", "1G", "2G", False),
        ("cpus", 1, "2.5", False),
        ("disk_size", "1G", "2G", False),
        ("owner", "ana", "bo", False),
        ("keep_versions", 1, 2, False),
    ],
)
def test_each_option_is_applied_reapplied_changed_kept_and_removed(option, first, second, rebuilds):
    lab = PaperLab()
    lab.roster({"name": "me", option: first})
    assert changed(lab.roster({"name": "me", option: first})) == []
    (step,) = lab.container("me", **{option: second}).steps
    assert step.changes and (bool(step.intent), step.restarts) == (rebuilds, rebuilds)
    assert changed(lab.container("me")) == []
    assert changed(lab.roster({"name": "me"})) == ["me"]


def test_equal_declarations_are_no_change():
    lab = PaperLab()
    lab.roster({"name": "me", "gpus": 2, "ports": [22, "53/udp"], "volumes": ["/a:/a", "/b:/b"], "memory": "20GB"})
    same = {"gpus": "2", "ports": ["53/UDP", "22/tcp"], "volumes": ["/b/:/b:rw", "/a:/a/"], "memory": "20480m"}
    assert changed(lab.roster({"name": "me", "image": "docker.io/library/ubuntu:latest", **same})) == []


def test_naming_the_allocated_port_or_the_held_card_needs_no_restart():
    lab = PaperLab()
    lab.roster({"name": "me", "gpus": 1, "ports": [22]})
    (step,) = lab.container("me", ports=["40000:22"], gpu_ids=[f"GPU-{lab.cards('me')[0]}"]).steps
    assert step.changes and not step.intent


def test_the_allocator_skips_what_anything_else_uses_or_names():
    lab = PaperLab(listening=frozenset({"40000/udp"}), port_range=range(40000, 40004))
    lab.host.containers["x"] = DockerContainer("x", "asleep", sockets=frozenset({"40001/tcp"}))
    lab.roster({"name": "a", "ports": [22]}, {"name": "b", "ports": ["40002:22"]})
    assert lab.ledger.containers["a"].version.ports == {"22/tcp": 40003}
    assert "40000 to 40003 are all in use" in failure(lab.container("a", ports=[22, 80]))


def test_a_ring_of_three_trades_cards_and_one_that_cannot_close_stops_nobody():
    lab = PaperLab()
    lab.roster(*({"name": name, "gpu_ids": [f"GPU-{index}"]} for index, name in enumerate("abc")))
    ring = [{"name": name, "gpu_ids": [f"GPU-{(index + 1) % 3}"]} for index, name in enumerate("abc")]
    assert changed(lab.roster(*ring[:2])) == []
    assert not lab.roster(*ring).failures
    assert [lab.cards(name) for name in "abc"] == [[1], [2], [0]]


def test_a_storage_driver_that_hides_the_disk_is_refused_before_anything_stops():
    lab = PaperLab(engine=Engine(storage="zfs"))
    assert changed(lab.roster({"name": "me"})) == ["me"]
    assert "stores it with zfs" in failure(lab.container("me", gpus=1))


def test_a_shrink_below_what_is_used_names_both_figures():
    record = VolumeRecord("data", VolumeSpec(size=20 << 30))
    lab = PaperLab(stored_volumes={"data": record}, docker_volumes={"data": True})
    lab.ledger.volumes["data"] = record
    lab.findings.volumes["data"] = Usage(used=3 << 29, limit=20 << 30)

    def resize(size):
        return lab.plan(Roster(volumes=(parse_volume({"name": "data", "size": size}),)))

    assert "cannot be limited to 1G, because it holds 1.5G" in failure(resize("1G"))
    assert resize("2G").steps[0].after.version == 1
    assert changed(resize("20 gb")) == []


def test_device_nodes_that_now_belong_to_other_cards_are_renewed_at_the_next_start():
    lab = PaperLab()
    lab.roster({"name": "me", "gpu_ids": ["GPU-0"]})
    lab.host.containers["id-me-0"] = replace(lab.host.containers["id-me-0"], gpu_requests=("/dev/nvidia5", "GPU-0"))
    cards = tuple(replace(card, minor=card.index) for card in lab.host.gpus.cards)
    lab.host = replace(lab.host, gpus=replace(lab.host.gpus, cards=cards))
    assert changed(lab.container("me")) == []
    assert lab.container("me", restart=True).steps[0].intent


def test_an_undo_does_not_start_a_container_on_cards_that_it_traded_away():
    lab = PaperLab()
    lab.roster({"name": "a", "gpu_ids": ["GPU-0"]}, {"name": "b", "gpu_ids": ["GPU-1"]})
    lent, moved, last = lab.roster({"name": "a", "gpu_ids": ["GPU-1"]}, {"name": "b", "gpu_ids": ["GPU-0"]}).steps
    assert (lent.makes_way, moved.intent.source_state, last.intent.source_state) == (True, "started", "stopped")


def test_the_cards_of_a_container_that_runs_without_a_claim_are_not_free():
    lab = PaperLab()
    lab.roster({"name": "a", "gpus": 8})
    lab.container("a", state="stopped")
    lab.host.containers["id-a-0"] = replace(lab.host.containers["id-a-0"], state="started")
    assert "the Docker container a-0 holds 8" in failure(lab.roster({"name": "b", "gpus": 1}))


def test_cards_that_do_not_list_their_processes_are_not_idle():
    lab = PaperLab()
    lab.roster({"name": "me", "gpus": 1})
    cards = tuple(replace(card, processes=None) for card in lab.host.gpus.cards)
    lab.host = replace(lab.host, gpus=replace(lab.host.gpus, cards=cards))
    assert "may be running GPU jobs" in failure(lab.container("me", gpus=0))
    assert changed(lab.container("me", gpus=0, interrupt_jobs=True)) == ["me"]
