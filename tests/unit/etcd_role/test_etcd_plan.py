from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timedelta, timezone
from typing import Any

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._etcd_role.membership import Lab
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import LabError
from ansible_collections.gpulab.core.plugins.plugin_utils._etcd_certificates import is_valid, issue, new_authority
from ansible_collections.gpulab.core.plugins.plugin_utils._etcd_plan import Settings, make_plan
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from etcd_labs import address, altered, lab

NOW = datetime(2030, 1, 1, tzinfo=timezone.utc)
CA_CERT, CA_KEY = new_authority(NOW)
KEY = ec.generate_private_key(ec.SECP256R1()).public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
SETTINGS = Settings("auto", "3.5.27", {"3.5.27-amd64": "abc"}, 100, 30, False, 3, ["/var/lib/x"])


def certified(state: Lab, hosts: str, holders: str, days: int = 100) -> Lab:
    for host in hosts:
        certificate = issue(KEY.decode(), host, address(host), CA_CERT, CA_KEY, days, NOW)
        state = altered(state, host, ca_cert=CA_CERT, certificate=certificate, has_ca_key=host in holders)
    return state


def plan(state: Lab, now: datetime = NOW, **settings: Any) -> dict[str, Any]:
    return make_plan(state, replace(SETTINGS, **settings), now)


def having(result: dict[str, Any], key: str) -> str:
    return "".join(host for host, step in result["hosts"].items() if step[key])


@pytest.mark.parametrize(("hosts", "keepers"), [("a", "a"), ("ab", "ab"), ("abcd", "abc")])
def test_the_ca_and_snapshots_are_on_two_hosts_at_least(hosts: str, keepers: str) -> None:
    result = plan(lab(hosts))
    assert having(result, "keeper") == having(result, "needs_ca_key") == keepers
    assert having(result, "needs_certificate") == hosts


def test_a_settled_lab_needs_neither_the_ca_nor_a_member_step() -> None:
    result = plan(altered(certified(lab("abcd", "abc"), "abcd", "abc"), "abc", system_installed=True))
    assert not result["needs_authority"]
    assert having(result, "unsettled") == having(result, "packages") == having(result, "members_change") == ""


def test_certificates_are_renewed_when_due_or_asked_for() -> None:
    state = certified(lab("ab", "a"), "ab", "ab")
    assert having(plan(state, NOW + timedelta(days=69)), "needs_certificate") == ""
    assert having(plan(state, NOW + timedelta(days=71)), "needs_certificate") == "ab"
    assert having(plan(state, renew_now=True), "needs_certificate") == "ab"
    assert having(plan(altered(state, "b", address="192.0.2.200")), "needs_certificate") == "b"


def test_a_certificate_counts_only_under_its_own_ca() -> None:
    certificate = issue(KEY.decode(), "a", "2001:db8::1", CA_CERT, CA_KEY, 1, NOW)
    other_cert, other_key = new_authority(NOW)
    assert is_valid(certificate, CA_CERT, "2001:db8::1", NOW)
    assert not is_valid(certificate, other_cert, "2001:db8::1", NOW)
    assert not is_valid("garbage", CA_CERT, "2001:db8::1", NOW)
    with pytest.raises(LabError, match="does not match"):
        issue(KEY.decode(), "a", "192.0.2.1", CA_CERT, other_key, 1, NOW)


def test_without_the_ca_key_only_a_restore_makes_a_new_ca() -> None:
    state = certified(lab("ab", "a"), "ab", holders="", days=10)
    assert "no reachable host has the CA's key" in plan(state)["warnings"][0]
    with pytest.raises(LabError, match="a, b should get a new etcd certificate"):
        plan(state, NOW + timedelta(days=11))
    restored = plan(replace(state, restore_on="a"))
    assert (restored["ca_cert"], having(restored, "needs_ca_key")) == ("", "ab")


def test_a_restore_keeps_the_ca_that_the_second_host_has() -> None:
    result = plan(certified(lab("ab", "a", new="a", restore_on="a"), "b", holders="b"))
    assert (result["ca_cert"], result["ca_holder"], having(result, "needs_certificate")) == (CA_CERT, "b", "a")


def test_without_tls_nothing_is_signed() -> None:
    result = plan(lab("abc", tls=False))
    assert (result["needs_authority"], result["endpoints"]) == (False, [f"http://{address('a')}:2379"])


@pytest.mark.parametrize(
    ("found", "directory", "packages", "mask", "checksum"),
    [
        ({}, "/usr/bin", ["etcd-server", "etcd-client"], True, ""),
        ({"has_default_unit": True}, "/usr/bin", ["etcd-server", "etcd-client"], False, ""),
        ({"system_installed": True}, "/usr/bin", [], False, ""),
        ({"system_version": "", "has_openssl": False}, "/opt/gpulab/etcd/3.5.27", ["openssl"], False, "abc"),
        ({"downloads": ("3.5.27",)}, "/opt/gpulab/etcd/3.5.27", [], False, ""),
        ({"downloads": ("3.5.1",)}, "/opt/gpulab/etcd/3.5.27", [], False, "abc"),
    ],
)
def test_where_etcd_comes_from(
    found: dict[str, Any], directory: str, packages: list[str], mask: bool, checksum: str
) -> None:
    step = plan(altered(lab("a"), "a", **found))["hosts"]["a"]
    assert (step["programs"], step["packages"]) == (directory, packages)
    assert (step["mask_default_unit"], step["download_checksum"]) == (mask, checksum)


def test_a_host_whose_package_is_older_than_the_cluster_downloads() -> None:
    assert having(plan(altered(lab("abc"), "ab", system_version="3.5")), "download_checksum") == "c"
    assert having(plan(altered(lab("abc"), "bc", system_version="3.5")), "download_checksum") == ""


@pytest.mark.parametrize(
    ("state", "settings", "message"),
    [
        (lab("a", peer_port=2379), {}, "must differ"),
        (lab("a"), {"renew_days": 100}, "etcd_certificate_renew_days"),
        (lab("a"), {"snapshot_keep": 0, "version": "3.5"}, "etcd_snapshot_keep.*etcd_version"),
        (lab("a"), {"directories": ["/my disk"]}, "etcd_state_dir"),
        (lab("a"), {"install_from": "download", "version": "3.5.1"}, "no entry 3.5.1-amd64"),
        (lab("a"), {"install_from": "download", "version": "3.3.1"}, "too old"),
        (altered(lab("a"), "a", system_version=""), {"install_from": "package"}, "no etcd package of 3.4"),
    ],
)
def test_bad_settings_are_refused(state: Lab, settings: dict[str, Any], message: str) -> None:
    with pytest.raises(LabError, match=message):
        plan(state, **settings)
