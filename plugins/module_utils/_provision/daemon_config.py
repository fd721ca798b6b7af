"""The text of Docker's and containerd's configuration, and dockerd's flags. No side effects."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from .._model.errors import LabError

_SHORT_FLAGS = {"-g": "data-root", "-s": "storage-driver", "-H": "host", "-D": "debug", "-l": "log-level"}
_FLAG_OF_KEY = {"insecure-registries": "insecure-registry", "runtimes": "add-runtime"}
_FILE_ONLY_KEYS = ("features", "builder")
_TOML_ROOT = re.compile(r"""^[ \t]*root[ \t]*=[ \t]*["'](.*?)["'].*$""", re.MULTILINE)


def parse(text: str | None, path: str) -> dict[str, Any]:
    try:
        config = json.loads((text or "").lstrip("\ufeff").strip() or "{}")
    except ValueError as error:
        raise LabError(f"{path} is not valid JSON ({error}). It was not touched. Correct it.") from error
    if not isinstance(config, dict):
        raise LabError(f"{path} does not hold a JSON object. It was not touched. Correct it.")
    return config


def render(config: Mapping[str, Any]) -> str:
    return json.dumps(config, indent=2) + "\n"


def merge(current: Mapping[str, Any], wanted: Mapping[str, Any]) -> dict[str, Any]:
    """Objects merge key by key, None removes a key, and anything else replaces it."""
    merged = dict(current)
    for key, value in wanted.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = merge(merged[key] if isinstance(merged.get(key), dict) else {}, value)
        else:
            merged[key] = value
    return merged


def changed_keys(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return sorted(key for key in {*before, *after} if before.get(key) != after.get(key))


def command_line(exec_start: str, environment: Mapping[str, str]) -> list[str]:
    """The arguments in `systemctl show -p ExecStart`, with variables such as $DOCKER_OPTS filled in."""
    found = re.search(r"argv\[\]=(.*?) ; ", exec_start)
    line = re.sub(r"\$\{?(\w+)\}?", lambda name: environment.get(name[1], ""), found[1] if found else "")
    return line.split()[1:]


def parse_environment(text: str) -> dict[str, str]:
    """The variables of an EnvironmentFile."""
    pairs = re.findall(r"^[ \t]*(\w+)=(.*)$", text.replace("\\\n", " "), re.MULTILINE)
    return {name: value.strip().strip("\"'") for name, value in pairs}


def parse_assignments(text: str) -> dict[str, str]:
    """The variables in `systemctl show -p Environment`."""
    return {name: value for name, _sep, value in (word.partition("=") for word in shlex.split(text))}


def parse_flags(arguments: Sequence[str]) -> dict[str, str]:
    flags = {}
    for argument, following in zip(arguments, [*arguments[1:], "-"]):
        if argument.startswith("-"):
            name, equals, value = argument.partition("=")
            name = "data-root" if name == "--graph" else _SHORT_FLAGS.get(name, name.lstrip("-"))
            flags[name] = value if equals else "true" if following.startswith("-") else following
    return flags


def _flag_names(key: str) -> list[str]:
    return [_FLAG_OF_KEY.get(key, key), key[:-1] if key.endswith("s") else key]


def flag_for(key: str, flags: Mapping[str, str]) -> str | None:
    """The flag that already sets this key. dockerd does not start with both."""
    return next((name for name in _flag_names(key) if name in flags), None)


def unknown_keys(keys: Sequence[str], dockerd_help: str) -> list[str]:
    """For a dockerd without --validate: the keys that match none of its flags."""
    known = dict.fromkeys(re.findall(r"--([a-z0-9-]+)", dockerd_help), "")
    return [key for key in keys if key not in _FILE_ONLY_KEYS and not flag_for(key, known)]


def _split_toml(text: str) -> tuple[str, str]:
    table = re.search(r"^[ \t]*\[", text, re.MULTILINE)
    return (text[: table.start()], text[table.start() :]) if table else (text, "")


def containerd_root(text: str) -> str:
    found = _TOML_ROOT.search(_split_toml(text)[0])
    return found[1] if found else "/var/lib/containerd"


def with_containerd_root(text: str, root: str) -> str:
    """Change the one line, so that comments and everything else stay."""
    top, tables = _split_toml(text or "version = 2\n")
    line = f'root = "{root}"'
    return (_TOML_ROOT.sub(line, top) if _TOML_ROOT.search(top) else f"{line}\n{top}") + tables
