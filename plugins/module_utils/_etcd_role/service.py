"""Installs credentials and units. It starts a stopped member, and never stops a running one."""

from __future__ import annotations

import hashlib
import pwd
from pathlib import Path

from .._model.errors import LabError
from .._provision.commands import run
from . import layout
from .changes import Changes
from .records import DataDirectory
from .systemd import Unit

UNIT_DIRECTORY = Path("/etc/systemd/system")
COMMAND_DIRECTORY = Path("/usr/local/sbin")


def make_directories(changes: Changes) -> None:
    changes.directory(layout.PKI.parent, 0o755)
    changes.directory(layout.PKI, 0o700)


def public_key(changes: Changes) -> str:
    """The public half of the host's key, which is made here if there is none that works."""
    make_directories(changes)
    show = ("openssl", "pkey", "-pubout", "-in", str(layout.HOST_KEY))
    try:
        return run(*show)
    except LabError:
        if not changes.note(f"create {layout.HOST_KEY}"):
            return ""
    key = run("openssl", "genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256")
    changes.file(layout.HOST_KEY, key, 0o600, secret=True)
    return run(*show)


def install_credentials(changes: Changes, ca_cert: str | None, ca_key: str | None, certificate: str | None) -> None:
    make_directories(changes)
    if ca_cert and changes.file(layout.CA_CERT, ca_cert, 0o600, secret=True):
        if layout.CA_KEY.exists() and changes.note(f"set aside {layout.CA_KEY}, which belongs to another CA"):
            layout.CA_KEY.replace(layout.PKI / "previous-ca.key")
    if ca_key:
        changes.file(layout.CA_KEY, ca_key, 0o600, secret=True)
    if certificate:
        changes.file(layout.HOST_CERT, certificate, 0o600, secret=True)


def install_commands(changes: Changes, commands: dict[str, str]) -> None:
    for name, text in commands.items():
        changes.file(COMMAND_DIRECTORY / name, text, 0o755)


def install_snapshots(changes: Changes, service: str, timer: str, schedule: str) -> None:
    unit = Unit(layout.SNAPSHOT_TIMER)
    path = UNIT_DIRECTORY / unit.name
    if not path.exists() or path.read_text(encoding="utf-8") != timer:
        try:
            run("systemd-analyze", "calendar", "--", schedule)
        except LabError as error:
            raise LabError(
                f"etcd_snapshot_schedule is {schedule!r}. Use a systemd calendar event, such as daily."
            ) from error
    written = [changes.file(path.with_suffix(".service"), service, 0o644), changes.file(path, timer, 0o644)]
    state = _load_and_enable(changes, unit, any(written))
    if (any(written) or state["ActiveState"] != "active") and changes.note(f"start {unit.name}"):
        run("systemctl", "restart", unit.name)


def install_member(changes: Changes, text: str, state_dir: str, start: bool) -> bool:
    """Returns whether the running process has to be restarted to pick up what is now on disk."""
    try:
        pwd.getpwnam(layout.USER)
    except KeyError:
        if changes.note(f"add the user {layout.USER}"):
            run(
                "useradd",
                "--system",
                "--user-group",
                "--home-dir=/nonexistent",
                "--shell=/usr/sbin/nologin",
                layout.USER,
            )
    changes.directory(Path(state_dir), 0o755)

    digest = hashlib.sha256(text.encode())
    for path in filter(Path.exists, (layout.CA_CERT, layout.HOST_CERT)):
        digest.update(path.read_bytes())
    unit = Unit()
    written = changes.file(UNIT_DIRECTORY / unit.name, text.replace("@DIGEST@", digest.hexdigest()), 0o644)
    if _load_and_enable(changes, unit, written)["MainPID"] != "0":
        return written or unit.outdated()
    if start and DataDirectory(state_dir).holds_data() and changes.note(f"start {unit.name}"):
        unit.start()
    return False


def _load_and_enable(changes: Changes, unit: Unit, written: bool) -> dict[str, str]:
    state = unit.show()
    if state.get("UnitFileState") != "enabled":
        if changes.note(f"enable {unit.name}"):
            run("systemctl", "enable", unit.name)  # reloads as well
    elif (written or state["NeedDaemonReload"] == "yes") and not changes.check_mode:
        run("systemctl", "daemon-reload")
    return state
