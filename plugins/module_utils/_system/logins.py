"""A container's login files. They live on the host and are mounted read-only, so we never write into a user's tree."""

from __future__ import annotations

import re
import shlex
import subprocess
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from .._model.errors import LabError
from . import login_scripts
from .config import STATE_DIRECTORY
from .files import remove_tree, write_atomically

_SESSION_VARIABLES = ("HOME", "USER", "LOGNAME", "SHELL", "TERM", "PWD", "HOSTNAME")


class Login:
    def __init__(self, uid: str, root: Path = STATE_DIRECTORY) -> None:
        self.directory = root / "logins" / uid

    @property
    def host_key(self) -> str | None:
        """The public half."""
        text = self._read("host_key.pub")
        return " ".join(text.split()[:2]) if text else None

    @property
    def keys(self) -> tuple[str, ...] | None:
        text = self._read("authorized_keys")
        return None if text is None else tuple(text.splitlines())

    def is_current(self, keys: Sequence[str], env: Mapping[str, str]) -> bool:
        return bool(self.host_key) and all(self._read(name) == text for name, text in _files(keys, env).items())

    def prepare(self) -> None:
        """Make the directory and the host key, once in a container's life."""
        self.directory.mkdir(parents=True, exist_ok=True)
        if self.host_key:
            return
        (self.directory / "host_key").unlink(missing_ok=True)
        command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", str(self.directory / "host_key")]
        try:
            subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL)
        except (OSError, subprocess.CalledProcessError) as error:
            raise LabError(f"ssh-keygen could not make a host key ({error}). Install OpenSSH's client.") from error

    @property
    def serial(self) -> int:
        """The record's count of events when the keys were written. A record with fewer is from an older backup."""
        return int(self._read("serial") or 0)

    def write(self, keys: Sequence[str], env: Mapping[str, str], serial: int) -> None:
        self.prepare()
        for name, text in {**_files(keys, env), "serial": f"{serial}\n"}.items():
            if self._read(name) != text:
                write_atomically(self.directory / name, text.encode())

    def announce(self, text: str) -> None:
        """What an interactive login shows. Empty for nothing."""
        text = f"\n{textwrap.fill(text, 78)}\n\n" if text else ""
        if self.directory.is_dir() and (self._read("notice") or "") != text:
            write_atomically(self.directory / "notice", text.encode())

    def remove(self) -> None:
        remove_tree(self.directory)

    def _read(self, name: str) -> str | None:
        try:
            return (self.directory / name).read_bytes().decode()
        except FileNotFoundError:
            return None


def _files(keys: Sequence[str], env: Mapping[str, str]) -> dict[str, str]:
    variables = {
        name: value
        for name, value in sorted(env.items())
        if name not in _SESSION_VARIABLES and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)
    }
    one_line = {name: value for name, value in variables.items() if not re.search(r"[\r\n]", value)}
    plain = {name: value for name, value in one_line.items() if not re.search(r'["\\]', value)}
    return {
        "start": login_scripts.START,
        "sshd": login_scripts.SSHD,
        "set-up": login_scripts.SET_UP,
        "sshd_config.0": login_scripts.SSHD_CONFIG + _set_env(one_line),
        "sshd_config.1": login_scripts.SSHD_CONFIG + _set_env(plain),
        "sshd_config.2": login_scripts.SSHD_CONFIG,
        "profile": "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        + login_scripts.SHOW_NOTICE,
        "authorized_keys": "".join(f"{key}\n" for key in keys),
    }


def _set_env(variables: Mapping[str, str]) -> str:
    words = ['"{}={}"'.format(name, re.sub(r'(["\\])', r"\\\1", value)) for name, value in variables.items()]
    return f"SetEnv {' '.join(words)}\n" if words else ""
