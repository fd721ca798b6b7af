import json
from pathlib import Path

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import LabError
from ansible_collections.gpulab.core.plugins.module_utils._model.records import Label
from ansible_collections.gpulab.core.plugins.module_utils._system.documents import decode
from ansible_collections.gpulab.core.plugins.module_utils._system.etcd import Item
from ansible_collections.gpulab.core.plugins.module_utils._system.files import read_document
from ansible_collections.gpulab.core.plugins.module_utils._system.storage import Storage
from ansible_collections.gpulab.core.plugins.module_utils._system.store import Store

STORED = json.loads((Path(__file__).with_name("stored") / "format-1.json").read_text())


class StoredKeys:
    def read(self, prefix):
        return {
            key: Item(json.dumps(value).encode(), 1) for key, value in STORED["etcd"].items() if key.startswith(prefix)
        }


def test_what_a_real_host_stored_in_format_1_opens(tmp_path):
    store = Store(StoredKeys(), "lab1")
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


@pytest.mark.parametrize(
    ("stored", "words"), [('{"format": 2}', "Upgrade gpulab.core"), ("{}", "no format number"), ("{", "JSON")]
)
def test_a_newer_or_foreign_document_is_refused(stored, words, tmp_path):
    (tmp_path / "file").write_text(stored)
    for read in (lambda: decode(stored, "The key"), lambda: read_document(tmp_path / "file")):
        with pytest.raises(LabError, match=words):
            read()
