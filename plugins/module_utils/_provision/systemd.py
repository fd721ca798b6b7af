"""Units, and keeping package scripts from starting or stopping them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .._model.errors import LabError
from . import paths
from .commands import attempt, last_words, run

UNITS = "/etc/systemd/system"
HEADER = "# Written by the Ansible collection gpulab.core. Changes are overwritten.\n"


def show(unit: str, *names: str) -> dict[str, str]:
    """A unit's properties. One that is listed several times comes back as several lines."""
    found: dict[str, list[str]] = {name: [] for name in names}
    for line in run("systemctl", "show", "--property", ",".join(names), "--", unit).splitlines():
        name, _sep, value = line.partition("=")
        found.setdefault(name, []).append(value)
    return {name: "\n".join(values) for name, values in found.items()}


def is_active(unit: str) -> bool:
    return show(unit, "ActiveState")["ActiveState"] in ("active", "reloading")


def reload() -> None:
    run("systemctl", "daemon-reload")


def start(unit: str, verb: str = "start") -> None:
    # This also clears the limit on starts a minute, which takes the service's socket down with it.
    attempt("systemctl", "reset-failed", "--", unit, unit.replace(".service", ".socket"))
    result = attempt("systemctl", verb, "--", unit)
    if result.returncode:
        log = attempt("journalctl", "--unit", unit, "--lines", "12", "--output", "cat", "--no-pager").stdout
        raise LabError(f"{unit} did not start: {last_words(result)}\n{log}".strip())


def stop(*units: str) -> None:
    for unit in units:
        if show(unit, "LoadState")["LoadState"] == "loaded":
            run("systemctl", "stop", "--", unit)


def _hold_file(unit: str) -> str:
    return f"/run/systemd/system/{unit}.d/gpulab-hold.conf"


def release(units: Iterable[str]) -> None:
    """End a hold, also one that a killed run left behind."""
    removed = [paths.put(_hold_file(unit), None) for unit in units]
    if any(removed):
        reload()


@contextmanager
def held(*units: str) -> Iterator[None]:
    """Keep running units running, and stopped ones stopped, whatever a package's scripts ask for."""
    try:
        for unit in units:
            rule = "RefuseManualStop=yes" if is_active(unit) else f"ConditionPathExists=!{_hold_file(unit)}"
            paths.put(_hold_file(unit), f"{HEADER}[Unit]\n{rule}\n")
        if units:
            reload()
        yield
    finally:
        release(units)
