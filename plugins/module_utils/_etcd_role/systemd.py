"""The state of the role's units."""

from __future__ import annotations

from pathlib import Path

from .._model.errors import LabError
from .._provision.commands import run
from . import layout


class Unit:
    def __init__(self, name: str = layout.UNIT) -> None:
        self.name = name

    def show(self) -> dict[str, str]:
        wanted = "LoadState,ActiveState,UnitFileState,MainPID,Environment,NeedDaemonReload"
        lines = run("systemctl", "show", f"--property={wanted}", self.name).splitlines()
        return dict(line.split("=", 1) for line in lines)

    def process(self, part: str) -> list[str]:
        """The `cmdline` or `environ` of the main process. Empty if there is none."""
        try:
            return Path(f"/proc/{self.show()['MainPID']}/{part}").read_text(encoding="utf-8").split("\0")
        except (FileNotFoundError, ProcessLookupError):
            return []

    def outdated(self) -> bool:
        """Whether the process was started from an older unit file. Its environment has a digest of all settings."""
        environment = self.process("environ")
        return bool(environment) and not set(self.show()["Environment"].split()).issubset(environment)

    def start(self) -> None:
        """Returns at once: a member is not ready until a quorum has started."""
        run("systemctl", "start", "--no-block", self.name)

    def stop(self) -> None:
        run("systemctl", "stop", self.name)

    def journal(self) -> str:
        try:
            return run("journalctl", "--unit", self.name, "--lines=8", "--output=cat", "--no-pager").strip()[-2500:]
        except LabError as error:
            return str(error)
