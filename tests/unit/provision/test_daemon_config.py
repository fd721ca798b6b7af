"""Reading and merging the configuration of Docker and containerd."""

from __future__ import annotations

import pytest
import tomllib
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import LabError
from ansible_collections.gpulab.core.plugins.module_utils._provision import daemon_config


def test_a_merge_keeps_foreign_keys_at_every_depth() -> None:
    current = {"dns": ["a"], "log-opts": {"max-size": "1m"}, "debug": True, "mtu": 9000}
    merged = daemon_config.merge(current, {"dns": ["b"], "log-opts": {"max-file": "3"}, "debug": None})
    assert merged == {"dns": ["b"], "log-opts": {"max-size": "1m", "max-file": "3"}, "mtu": 9000}
    assert daemon_config.changed_keys(current, merged) == ["debug", "dns", "log-opts"]


@pytest.mark.parametrize("text", [None, "", " \n", "\ufeff{}"])
def test_an_empty_file_is_an_empty_object(text: str | None) -> None:
    assert daemon_config.parse(text, "daemon.json") == {}


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", "# comment\n{}"])
def test_a_broken_file_is_named(text: str) -> None:
    with pytest.raises(LabError, match=r"daemon\.json .* was not touched"):
        daemon_config.parse(text, "daemon.json")


def test_flags_come_from_the_unit_and_its_environment() -> None:
    shown = "{ path=/usr/sbin/dockerd ; argv[]=/usr/sbin/dockerd -H fd:// $OPTS ${MORE} $UNSET ; ignore_errors=no }"
    environment = {
        **daemon_config.parse_assignments('"MORE=-D --mtu=9000" OTHER=1'),
        **daemon_config.parse_environment('#OPTS="--old"\nOPTS="-g /data \\\n --insecure-registry here"\n'),
    }
    flags = daemon_config.parse_flags(daemon_config.command_line(shown, environment))
    assert flags == {"host": "fd://", "data-root": "/data", "insecure-registry": "here", "debug": "true", "mtu": "9000"}
    keys = ("hosts", "insecure-registries", "mtu", "dns")
    assert [daemon_config.flag_for(key, flags) for key in keys] == ["host", "insecure-registry", "mtu", None]


def test_an_old_dockerd_is_asked_for_its_flags() -> None:
    usage = "  --add-runtime runtime\n  --data-root string\n  --dns list\n  --log-opt map\n"
    keys = ["runtimes", "data-root", "dns", "log-opts", "features", "data_root"]
    assert daemon_config.unknown_keys(keys, usage) == ["data_root"]


@pytest.mark.parametrize(
    "text",
    [
        'version = 2\n[plugins.runc]\n  root = "/run/runc"\n',
        'version = 2\n#root = "/comment"\n[plugins.runc]\nroot = "/run/runc"\n',
        "version = 2\nroot = '/old'  # why\n\n  [plugins.runc]\n  root = \"/run/runc\"\n",
    ],
)
def test_only_the_top_level_root_of_containerd_changes(text: str) -> None:
    before = tomllib.loads(text)
    changed = daemon_config.with_containerd_root(text, "/new")
    assert tomllib.loads(changed) == {**before, "root": "/new"}
    assert daemon_config.containerd_root(text) == before.get("root", "/var/lib/containerd")
    assert daemon_config.containerd_root(changed) == "/new"
