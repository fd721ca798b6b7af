"""Each owner's ssh_config and known_hosts on the controller.

An owner may have containers on several hosts, which are applied in parallel or alone. So the logins of all hosts are
kept in one index, a host replaces only its own part, and the files are written from the whole.
"""

from __future__ import annotations

import fcntl
import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..module_utils._system.files import read_document, write_atomically, write_document

Logins = dict[str, dict[str, dict[str, Any]]]  # By host, then by container.

_INDEX = ".logins.json"


def update_ssh_files(
    directory: Path, host: str, containers: Sequence[Mapping[str, Any]], undeclared: Collection[str], check_mode: bool
) -> list[str]:
    """Returns the files that change."""
    fresh = {
        item["name"]: {**item["ssh"], "owner": item["owner"] or item["name"]} for item in containers if item.get("ssh")
    }
    if not fresh and not directory.exists():
        return []
    with ExitStack() as stack:
        if not check_mode:
            directory.mkdir(parents=True, exist_ok=True)
            lock = os.open(directory, os.O_RDONLY)
            stack.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX)
        before: Logins = (read_document(directory / _INDEX) or {}).get("hosts", {})
        named = {item["name"] for item in containers}
        untouched = {name: login for name, login in before.get(host, {}).items() if name in set(undeclared) - named}
        after = {**before, host: {**untouched, **fresh}}
        files: dict[Path, str | None] = {**dict.fromkeys(_render(directory, before)), **_render(directory, after)}
        changed = {path: text for path, text in files.items() if text != _read(path)}
        if not check_mode:
            for path, text in changed.items():
                _write(path, text)
            if after != before:
                write_document(directory / _INDEX, {"hosts": after})
        return sorted(map(str, changed))


def _render(directory: Path, logins: Logins) -> dict[Path, str]:
    entries = sorted((name, host, login) for host in logins for name, login in logins[host].items())
    counts = Counter((login["owner"], name) for name, host, login in entries)
    files: dict[Path, str] = {}
    for name, host, login in entries:
        home = directory / _file_name(login["owner"])
        config, known = home / "ssh_config", home / "known_hosts"
        aliases = f"{name} {name}.{host}" if counts[login["owner"], name] == 1 else f"{name}.{host}"
        address = login["host"] if login["port"] == 22 else f"[{login['host']}]:{login['port']}"
        files[config] = files.get(config, "") + (
            f"Host {aliases}\n"
            f"    HostName {login['host']}\n"
            f"    Port {login['port']}\n"
            f"    User {login['user']}\n"
            f'    UserKnownHostsFile ~/.ssh/known_hosts "{str(known).replace("%", "%%")}"\n'
        )
        files[known] = files.get(known, "") + (f"{address} {login['host_key']}\n" if login["host_key"] else "")
    return files


def _file_name(owner: str) -> str:
    """An owner is any text, and must not lead out of the directory."""
    name = quote(owner, safe="@+")
    return f"%2E{name[1:]}" if name.startswith(".") else name


def _read(path: Path) -> str | None:
    return path.read_text(encoding="utf-8") if path.exists() else None


def _write(path: Path, text: str | None) -> None:
    if text is not None:
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, text.encode(), 0o644)
        return
    path.unlink()
    with suppress(OSError):  # It goes with its last file.
        path.parent.rmdir()
