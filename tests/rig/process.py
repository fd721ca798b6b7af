"""Background processes that a later command must find again, without mistaking a reused process ID for them."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .shell import CHECKOUT, SYSTEM_PATH, RigError, wait_until


def _status(pid: int) -> list[str]:
    """The fields of /proc/PID/stat after the name, or none if the process has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return []
    return [] if fields[:1] == ["Z"] else fields


def _identity(pid: int) -> str | None:
    fields = _status(pid)
    return f"{pid} {fields[19]} {Path('/proc/sys/kernel/random/boot_id').read_text()}" if fields else None


def children(parent: int) -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and _status(int(name))[1:2] == [str(parent)]]


@dataclass(frozen=True)
class PidFile:
    path: Path

    @property
    def pid(self) -> int | None:
        recorded = self.path.read_text() if self.path.exists() else ""
        pid = int(recorded.split()[0]) if recorded else 0
        return pid if pid and _identity(pid) == recorded else None

    def record(self, pid: int) -> None:
        self.path.write_text(_identity(pid) or "")

    def spawn(self, command: Sequence[str | Path], log: Path) -> None:
        with log.open("a") as output:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd="/",
                env={"PATH": SYSTEM_PATH, "PYTHONPATH": str(CHECKOUT), "LANG": "C.UTF-8"},
                start_new_session=True,
                umask=0o022,
            )
        self.record(process.pid)

    def send(self, number: int) -> None:
        if pid := self.pid:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def wait(self, seconds: float) -> bool:
        return wait_until(lambda: self.pid is None, seconds)

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        if not self.wait(120):
            raise RigError(f"Process {self.pid} (see {self.path}) does not end.")
