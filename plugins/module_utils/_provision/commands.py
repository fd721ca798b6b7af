"""Running the host's own tools."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Mapping

from .._model.errors import LabError

_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
TIMED_OUT = 124
NOT_FOUND = 127


def _search_path() -> str:
    return os.pathsep.join(filter(None, [os.environ.get("PATH"), _SYSTEM_PATH]))


def which(name: str) -> str | None:
    return shutil.which(name, path=_search_path())


def attempt(
    *argv: str, env: Mapping[str, str] | None = None, timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    """Run a command, and report every kind of failure as an exit status."""
    environment = {**os.environ, "PATH": _search_path(), "LC_ALL": "C", **(env or {})}
    try:
        process = subprocess.Popen(  # pylint: disable=consider-using-with
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=environment,
        )
    except FileNotFoundError:
        return subprocess.CompletedProcess(argv, NOT_FOUND, "", f"{argv[0]} is not installed")
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        process.kill()  # And no wait: a process that is stuck in a driver does not die.
        return subprocess.CompletedProcess(argv, TIMED_OUT, "", f"no answer within {timeout} seconds")
    return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)


def run(*argv: str, env: Mapping[str, str] | None = None, timeout: float | None = None) -> str:
    result = attempt(*argv, env=env, timeout=timeout)
    if result.returncode:
        raise LabError(f"`{' '.join(argv)}` failed: {last_words(result)}")
    return result.stdout


def last_words(result: subprocess.CompletedProcess[str]) -> str:
    lines = (result.stderr.strip() or result.stdout.strip()).splitlines()
    return "\n".join(lines[-12:]) or f"exit status {result.returncode}"
