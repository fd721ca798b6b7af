from __future__ import annotations

import hashlib
import io
import os
import tarfile
from pathlib import Path

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._etcd_role import address, release
from ansible_collections.gpulab.core.plugins.module_utils._etcd_role.changes import Changes
from ansible_collections.gpulab.core.plugins.module_utils._etcd_role.client import use_external_cluster
from ansible_collections.gpulab.core.plugins.module_utils._etcd_role.member import find_snapshot
from ansible_collections.gpulab.core.plugins.module_utils._etcd_role.records import DataDirectory
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import LabError


def install(directory: Path, *names: str, sha256: str = "") -> None:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name in names:
            entry = tarfile.TarInfo(f"etcd-v1-linux-amd64/{name}")
            entry.size = len(name)
            tar.addfile(entry, io.BytesIO(name.encode()))
    data = buffer.getvalue()
    release.install(io.BytesIO(data), "the-url", sha256 or hashlib.sha256(data).hexdigest(), directory)


def test_only_the_programs_of_a_release_are_unpacked(tmp_path: Path) -> None:
    install(tmp_path / "1", "etcd", "etcdctl", "README.md", "Documentation/etcd")
    assert {path.name: path.read_text() for path in (tmp_path / "1").iterdir()} == {
        "etcd": "etcd",
        "etcdctl": "etcdctl",
    }
    assert os.access(tmp_path / "1/etcd", os.X_OK)


def test_a_wrong_or_incomplete_release_leaves_nothing(tmp_path: Path) -> None:
    with pytest.raises(LabError, match="was not installed"):
        install(tmp_path / "1", "etcd", "etcdctl", sha256="0" * 64)
    with pytest.raises(LabError, match="lacks etcdctl"):
        install(tmp_path / "1", "etcd")
    assert list(tmp_path.iterdir()) == []


def test_snapshots_are_found_by_age_name_or_path(tmp_path: Path) -> None:
    old, new = tmp_path / "snapshot-20300101T000000.000Z.db", tmp_path / "snapshot-20300102T000000.000Z.db"
    for path in (new, old, tmp_path / "unfinished"):
        path.touch()
    assert [find_snapshot(wanted, str(tmp_path)) for wanted in ("latest", old.name, str(old))] == [new, old, old]
    with pytest.raises(LabError, match=new.name):
        find_snapshot("typo.db", str(tmp_path))


def test_data_set_aside_twice_in_a_second_is_all_kept(tmp_path: Path) -> None:
    data = DataDirectory(str(tmp_path))
    for text in "abc":
        data.path.mkdir()
        (data.path / "file").write_text(text)
        data.set_aside()
    assert sorted(path.read_text() for path in tmp_path.glob("data-until-*/file")) == ["a", "b", "c"]


def test_a_newer_format_is_refused(tmp_path: Path) -> None:
    data = DataDirectory(str(tmp_path))
    data.path.mkdir()
    (data.path / data.LABEL).write_text('{"format": 2}')
    with pytest.raises(LabError, match="format 2"):
        data.lineage()


@pytest.mark.parametrize(("value", "message"), [("lab1", "not an IP address"), ("0.0.0.0", "not an address of this")])
def test_a_bad_address_is_refused(value: str, message: str) -> None:
    with pytest.raises(LabError, match=message):
        address.choose(value, "", "")


@pytest.mark.parametrize(
    "endpoint", ["127.0.0.1:2379", "https://127.0.0.1", "http://127.0.0.1:x", "http://127.0.0.1:1/v3"]
)
def test_a_malformed_external_endpoint_is_refused(endpoint: str) -> None:
    with pytest.raises(LabError, match="Write each one like"):
        use_external_cluster(Changes(check_mode=True), [endpoint], None, None, None)


def test_secrets_stay_out_of_the_diff_and_check_mode_writes_nothing(tmp_path: Path) -> None:
    changes = Changes(check_mode=True)
    changes.file(tmp_path / "key", "secret", 0o600, secret=True)
    changes.file(tmp_path / "unit", "text", 0o644)
    assert [entry["after"] for entry in changes.diff] == ["text"]
    assert (len(changes.done), list(tmp_path.iterdir())) == (2, [])
