"""The Docker service: its state, its daemon.json, and restarts that need consent."""

from __future__ import annotations

import http.client
import json
import os
import re
import socket
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from .._model.errors import LabError
from . import daemon_config, paths, systemd
from .commands import attempt, last_words, which
from .report import Report

SERVICE = "docker.service"
CONTAINERD = "containerd.service"
_PENDING = "/run/gpulab-docker-restart-pending"
_SOCKET = "/var/run/docker.sock"


@dataclass(frozen=True)
class Daemon:
    installed: bool = False
    active: bool = False
    enabled: bool = False
    config_path: str = "/etc/docker/daemon.json"
    config: Mapping[str, Any] = field(default_factory=dict)
    flags: Mapping[str, str] = field(default_factory=dict)
    # The rest is known only while it runs.
    root: str = ""
    store: str = ""
    live_restore: bool = False
    running: tuple[str, ...] = ()  # container names
    restart_pending: bool = False

    def option(self, key: str) -> Any:
        return self.flags.get(key, self.config.get(key))

    @property
    def running_text(self) -> str:
        more = f" and {len(self.running) - 5} more" if len(self.running) > 5 else ""
        return ", ".join(self.running[:5]) + more


def _call(method: str, path: str) -> Any:
    """The Docker SDK is not on the host yet."""
    connection = http.client.HTTPConnection("docker")
    connection.sock = socket.socket(socket.AF_UNIX)
    try:
        connection.sock.settimeout(300)
        connection.sock.connect(_SOCKET)
        connection.request(method, path)
        response = connection.getresponse()
        body = response.read().decode()
    except (OSError, http.client.HTTPException) as error:
        raise LabError(f"Docker runs but does not answer on {_SOCKET} ({error}). Make it listen there.") from error
    finally:
        connection.close()
    if response.status >= 400:
        raise LabError(f"Docker refused {method} {path}: {body.strip()}")
    return json.loads(body or "null")


def running_containers() -> tuple[str, ...]:
    listed = _call("GET", "/containers/json")
    return tuple(sorted(min(entry["Names"] or [entry["Id"]], key=len).lstrip("/") for entry in listed))


def networks() -> list[dict[str, Any]]:
    return list(_call("GET", "/networks"))


def runtimes() -> list[str]:
    return list(_call("GET", "/info")["Runtimes"])


def observe() -> Daemon:
    unit = systemd.show(
        SERVICE, *"LoadState ActiveState UnitFileState InvocationID ExecStart Environment EnvironmentFiles".split()
    )
    if unit["LoadState"] == "masked":
        raise LabError(f"{SERVICE} is masked. If Docker may run here, run `systemctl unmask {SERVICE}`.")
    if unit["LoadState"] == "not-found" and (which("dockerd") or os.path.exists("/snap/bin/docker")):
        raise LabError(
            f"This host has a Docker without {SERVICE}, such as the snap. Replace it with the distribution's package."
        )
    environment = daemon_config.parse_assignments(unit["Environment"])
    for line in unit["EnvironmentFiles"].splitlines():
        environment.update(daemon_config.parse_environment(paths.read(line.partition(" (")[0]) or ""))
    flags = daemon_config.parse_flags(daemon_config.command_line(unit["ExecStart"], environment))
    config_path = flags.get("config-file", Daemon.config_path)
    # A Docker that is starting may run containers already. Its socket answers once it is up.
    starting = unit["ActiveState"] == "activating" and systemd.show(SERVICE, "SubState")["SubState"] == "start"
    active = starting or unit["ActiveState"] in ("active", "reloading")
    info = _call("GET", "/info") if active else {}
    snapshotter = any("io.containerd.snapshotter" in value for _name, value in info.get("DriverStatus") or [])
    return Daemon(
        installed=unit["LoadState"] != "not-found",
        active=active,
        enabled=unit["UnitFileState"] == "enabled",
        config_path=config_path,
        config=daemon_config.parse(paths.read(config_path), config_path),
        flags=flags,
        root=info.get("DockerRootDir", ""),
        store="containerd" if snapshotter else info.get("Driver", ""),
        live_restore=info.get("LiveRestoreEnabled", False),
        running=running_containers() if active else (),
        restart_pending=active and paths.read(_PENDING) == unit["InvocationID"],
    )


def major_version() -> int | None:
    found = re.search(r"version (\d+)\.", attempt("dockerd", "--version").stdout)
    return int(found[1]) if found else None


def validate(daemon: Daemon, config: Mapping[str, Any], report: Report) -> None:
    usage = attempt("dockerd", "--help")
    if "--validate" in usage.stdout + usage.stderr:
        with tempfile.NamedTemporaryFile("w", suffix=".json") as candidate:
            candidate.write(daemon_config.render(config))
            candidate.flush()
            result = attempt("dockerd", "--validate", "--config-file", candidate.name)
        complaint = last_words(result) if result.returncode else ""
    else:
        added = [key for key in config if key not in daemon.config]
        unknown = daemon_config.unknown_keys(added, usage.stdout + usage.stderr)
        complaint = f"it has no option {', '.join(unknown)}" if unknown else ""
    if complaint:
        report.refuse(
            f"Docker would not accept the new {daemon.config_path}: {complaint}. "
            "The file was not touched. Correct it, or docker_xfs_daemon_options."
        )


def note_restart_needed() -> None:
    """Remembered until this dockerd process ends, so that a later run with consent finishes the job."""
    paths.put(_PENDING, systemd.show(SERVICE, "InvocationID")["InvocationID"])


def may_restart(daemon: Daemon, consent: bool) -> bool:
    return consent or not daemon.running


def warn_restart_pending(daemon: Daemon, variable: str, report: Report) -> None:
    report.warn(
        f"Docker needs a restart before its new settings or NVIDIA's hook take effect, and it runs "
        f"{daemon.running_text}. Run again with {variable}: true, or run `systemctl restart docker` when it suits."
    )


def stop(daemon: Daemon) -> None:
    """Stop Docker, and the containers that live-restore would leave writing."""
    if daemon.live_restore:
        for name in daemon.running:
            _call("POST", f"/containers/{name}/stop")
    systemd.stop("docker.socket", SERVICE)


def start_again(names: Sequence[str], report: Report) -> None:
    """Docker brings back only the containers that have a restart policy."""
    for name in sorted(set(names) - set(running_containers())):
        try:
            _call("POST", f"/containers/{name}/start")
        except LabError as error:
            report.warn(f"{name} ran before Docker's restart and did not start again. {error}")


def describe_restart(daemon: Daemon) -> str:
    if not daemon.active:
        return "start Docker"
    return f"restart Docker, and with it {daemon.running_text}" if daemon.running else "restart Docker"


def write(files: Mapping[str, str]) -> None:
    for path, text in files.items():
        if not text.startswith(systemd.HEADER):
            paths.back_up(path)
        paths.put(path, text)


@contextmanager
def undone_on_failure(daemon: Daemon, files: Iterable[str], report: Report) -> Iterator[None]:
    """If the block fails, put these files back and start Docker as it was."""
    before = {path: paths.read(path) for path in files}
    try:
        yield
    except (LabError, OSError) as error:
        for path, text in before.items():
            paths.put(path, text)
        systemd.reload()
        outcome = "Docker's previous configuration is back."
        if daemon.active:
            try:
                if not systemd.is_active(SERVICE):
                    systemd.start(SERVICE, "restart")  # systemd may be retrying with the file that it read before.
                start_again(daemon.running, report)
            except LabError as second:
                outcome += f" It does not start with that either: {second}"
        raise LabError(f"{error}\n{outcome}") from error
