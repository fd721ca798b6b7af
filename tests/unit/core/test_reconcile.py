from dataclasses import replace

from ansible_collections.gpulab.core.plugins.module_utils._model.records import Ledger
from ansible_collections.gpulab.core.plugins.module_utils._plan.reconcile import reconcile
from paper_lab import PaperLab


def test_records_that_are_right_are_left_alone():
    lab = PaperLab()
    lab.roster({"name": "a", "gpus": 2, "ports": [22]}, {"name": "b", "gpus": 1, "state": "stopped"})
    assert reconcile(lab.ledger, lab.host) == (lab.ledger, [])


def test_a_wiped_etcd_is_rebuilt_from_the_labels_with_live_limits():
    lab = PaperLab()
    lab.roster({"name": "a", "gpus": 2, "ports": [22]}, {"name": "b", "gpus": 1, "state": "stopped"})
    lab.container("a", gpus=3)
    lab.container("a", memory="4G")
    rebuilt, notes = reconcile(Ledger(), lab.host)
    assert rebuilt == lab.ledger and len(notes) == 2


def test_an_older_snapshot_gives_way_to_what_runs():
    lab = PaperLab()
    lab.roster({"name": "a", "gpus": 6, "ports": [22]}, {"name": "b", "gpus": 1}, {"name": "gone", "gpus": 1})
    old = Ledger(containers=dict(lab.ledger.containers))
    lab.roster(
        {"name": "a", "gpus": 6, "state": "stopped"}, {"name": "b", "gpus": 8, "ports": [22]}, undeclared="remove"
    )
    rebuilt, notes = reconcile(old, lab.host)
    assert {name: record.claims for name, record in rebuilt.containers.items()} == {
        "a": frozenset(),
        "b": lab.ledger.containers["b"].claims,
        "gone": frozenset(),
    }
    assert any("gone is LOST" in note for note in notes)
    assert reconcile(rebuilt, lab.host)[0] == rebuilt


def test_a_container_started_by_hand_claims_its_cards_unless_another_has_them():
    lab = PaperLab()
    lab.roster({"name": "a", "gpus": 8})
    lab.container("a", state="stopped")
    by_hand = {"id-a-0": replace(lab.host.containers["id-a-0"], state="started")}
    assert len(reconcile(lab.ledger, replace(lab.host, containers=by_hand))[0].containers["a"].claims) == 8
    lab.roster({"name": "b", "gpus": 1})
    rebuilt, notes = reconcile(lab.ledger, replace(lab.host, containers={**lab.host.containers, **by_hand}))
    assert rebuilt == lab.ledger and "that b has" in notes[0]


def test_an_interrupted_handover_is_found_from_the_labels_alone():
    lab = PaperLab()
    lab.roster({"name": "a", "gpus": 1})
    old = dict(lab.host.containers)
    lab.container("a", gpus=2)
    record = reconcile(Ledger(), replace(lab.host, containers={**old, **lab.host.containers}))[0].containers["a"]
    assert (record.docker_id, record.pending.source, record.pending.target.number) == ("id-a-0", "id-a-0", 1)
