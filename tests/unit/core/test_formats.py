import json
from pathlib import Path

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._fabric import layout, leases
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import LabError
from ansible_collections.gpulab.core.plugins.module_utils._model.records import Label
from ansible_collections.gpulab.core.plugins.module_utils._system.documents import decode
from ansible_collections.gpulab.core.plugins.module_utils._system.etcd import Item
from ansible_collections.gpulab.core.plugins.module_utils._system.files import read_document
from ansible_collections.gpulab.core.plugins.module_utils._system.storage import Storage
from ansible_collections.gpulab.core.plugins.module_utils._system.store import Store

STORED = json.loads((Path(__file__).with_name("stored") / "format-1.json").read_text())


class StoredKeys:
    def __init__(self, keys):
        self.keys = keys

    def read(self, prefix):
        return {key: Item(json.dumps(value).encode(), 1) for key, value in self.keys.items() if key.startswith(prefix)}


def test_what_a_real_host_stored_in_format_1_opens(tmp_path):
    store = Store(StoredKeys(STORED["etcd"]), "lab1")
    ledger = store.load()
    record = ledger.containers["me"]
    assert (record.docker_name, record.spec.gpus, record.spec.secret_env) == ("me-1", 2, ("TOKEN",))
    assert (len(record.claims), record.kept[0].number, len(ledger.host.devices)) == (3, 0, 8)
    assert [event.action for event in store.container_history(record)] == ["created", "changed", "snapshot taken"]
    assert store.versions(record)[1] == record.version
    assert Label.load(decode(json.dumps(STORED["label"]), "The label")).intent.target == record.version

    for directory, name in (("volumes/data", "volume.json"), (f"snapshots/{record.uid}/safe", "snapshot.json")):
        (tmp_path / "gpulab" / directory).mkdir(parents=True)
        (tmp_path / "gpulab" / directory / name).write_text(json.dumps(STORED[name]))
    storage = Storage(tmp_path)
    assert storage.volumes() == ledger.volumes and ledger.volumes["data"].spec.size == 20 << 30
    assert storage.snapshots(record.uid)["safe"].image_id == record.version.image_id


def test_what_a_host_with_vfs_stored_in_format_1_opens(tmp_path, monkeypatch):
    stored = STORED["with rdma"]
    record = Store(StoredKeys(stored["etcd"]), "lab1").load().containers["alice"]
    assert (record.spec.rdma, record.version.vfs) == ("auto", ("0000:01:10.0", "0000:02:10.0"))
    assert record.claims == {key.partition("/claims/")[2] for key in stored["etcd"] if "/claims/" in key}
    assert Label.load(decode(json.dumps(stored["label"]), "The label")).intent.target == record.version

    for name in ("fabric.json", "vfs.json", "0000:01:10.0.json"):
        (tmp_path / name).write_text(json.dumps(stored[name]))
    monkeypatch.setattr(layout, "FABRIC_FILE", str(tmp_path / "fabric.json"))
    monkeypatch.setattr(layout, "GRANTS_FILE", str(tmp_path / "vfs.json"))
    monkeypatch.setattr(leases, "DIRECTORY", str(tmp_path))
    assert [(pf.name, pf.addresses[0]) for pf in layout.read_layout().pfs] == [
        ("eth1", "10.71.0.16"),
        ("eth2", "10.71.0.32"),
    ]
    assert layout.read_grants()[record.docker_id] == ("alice", list(record.version.vfs))
    assert leases.read("0000:01:10.0").docker_id == record.docker_id


@pytest.mark.parametrize(
    ("stored", "words"), [('{"format": 2}', "Upgrade gpulab.core"), ("{}", "no format number"), ("{", "JSON")]
)
def test_a_newer_or_foreign_document_is_refused(stored, words, tmp_path):
    (tmp_path / "file").write_text(stored)
    for read in (
        lambda: decode(stored, "The key"),
        lambda: read_document(tmp_path / "file"),
        lambda: layout.read(tmp_path / "file"),
    ):
        with pytest.raises(LabError, match=words):
            read()
