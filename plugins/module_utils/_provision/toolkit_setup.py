"""The nvidia_container_toolkit role: the order of its side effects."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Mapping
from typing import Any

from .._model.errors import LabError
from . import daemon_config, dockerd, driver, machine, packages, paths, systemd, toolkit_packages
from .commands import run, which
from .dockerd import CONTAINERD, SERVICE, Daemon
from .report import Report
from .toolkit_packages import Source

_SPEC = "/var/run/cdi/nvidia.yaml"
_REFRESH = "gpulab-nvidia.service"
_WATCH = "gpulab-nvidia.path"
# Old toolkits take only the last strategy, so the one that we need comes last.
_GENERATE = ("nvidia-ctk", "cdi", "generate", "--device-name-strategy=index", "--device-name-strategy=uuid")

# Docker never retries a container that fails to start at boot, so this runs before each start of Docker.
# Docker only wants it: cardless containers come back even when the driver is broken.
_UNITS = {
    _REFRESH: f"""{systemd.HEADER}[Unit]
Description=NVIDIA device nodes and CDI specification for Docker
After=systemd-modules-load.service nvidia-persistenced.service nvidia-fabricmanager.service
Before={SERVICE}
StartLimitIntervalSec=0

[Service]
Type=oneshot
TimeoutStartSec=300
ExecStart=-nvidia-smi -L
ExecStart=-nvidia-modprobe --unified-memory --create-nvidia-device-file=0
ExecStart=-nvidia-ctk system create-device-nodes --control-devices --load-kernel-modules
ExecStart=-nvidia-ctk system create-dev-char-symlinks --create-all
ExecStart={" ".join(_GENERATE)} --output={_SPEC}

[Install]
WantedBy={SERVICE}
""",
    _WATCH: f"""{systemd.HEADER}[Unit]
Description=Refresh NVIDIA's CDI specification when the driver or the toolkit changes

[Path]
PathChanged=/lib/modules/%v/modules.dep
PathChanged=/usr/bin/nvidia-smi
PathChanged=/usr/bin/nvidia-ctk

[Install]
WantedBy=multi-user.target
""",
}


def provision(given: Mapping[str, Any], report: Report, dry: bool) -> dict[str, Any]:
    distribution = machine.check(report)
    gpus = driver.observe() if given["enabled"] else None
    if gpus is None or not driver.has_gpus(gpus, distribution, report):
        return {"has_gpus": False, "restart_pending": False}
    source = Source(
        given["repository_url"].rstrip("/"), given["key_url"], toolkit_packages.full_version(given["version"])
    )
    installed = packages.installed_version(distribution, toolkit_packages.MAIN)
    install = installed is None or source.version not in ("", installed)
    key = toolkit_packages.fetch_key(source) if install else None
    daemon = dockerd.observe()
    if not (daemon.installed or dry):
        report.refuse("Docker is not installed. Run the role gpulab.core.docker_xfs first.")
    report.stop_if_refused()

    # dockerd looks for NVIDIA's hook only when it starts.
    new_hook = install and not which("nvidia-container-runtime-hook")
    if not dry:
        systemd.release([SERVICE, CONTAINERD])
    if install:
        report.change(f"install {toolkit_packages.MAIN} {source.version}".strip())
        if not dry:
            if new_hook and daemon.active:
                dockerd.note_restart_needed()
            with systemd.held(*((SERVICE, CONTAINERD) if daemon.running else ())):
                toolkit_packages.install(distribution, source, key)
            daemon = dockerd.observe()
    _write(toolkit_packages.pin_files(distribution, source), report, dry=dry)
    _ensure_units(report, dry=dry)
    if gpus.status == 0:  # With a card lost, nvidia-ctk fails. The specification that is there still serves the rest.
        _ensure_spec(report, dry=dry, stale=install)
    pending = _ensure_runtime(daemon, report, dry=dry, consent=given["allow_restart"], new_hook=new_hook)
    return {"has_gpus": True, "restart_pending": pending}


def _write(files: Mapping[str, str | None], report: Report, *, dry: bool) -> bool:
    outdated = {path: text for path, text in files.items() if paths.read(path) != text}
    for path, text in outdated.items():
        report.change(f"{'remove' if text is None else 'write'} {path}")
        if not dry:
            paths.put(path, text)
    return bool(outdated)


def _ensure_units(report: Report, *, dry: bool) -> None:
    written = _write({f"{systemd.UNITS}/{name}": text for name, text in _UNITS.items()}, report, dry=dry)
    enabled = all(systemd.show(name, "UnitFileState")["UnitFileState"] == "enabled" for name in _UNITS)
    if written or not enabled or not systemd.is_active(_WATCH):
        report.change(f"enable {_REFRESH} and {_WATCH}")
        if not dry:
            run("systemctl", "enable", *_UNITS)
            systemd.start(_WATCH, "restart")


def _spec_is_current() -> bool:
    present = paths.read(_SPEC)
    if present is None:
        return False
    with tempfile.TemporaryDirectory() as directory:
        fresh = os.path.join(directory, "nvidia.yaml")
        run(*_GENERATE, f"--output={fresh}", timeout=300)
        return _gist(paths.read(fresh) or "") == _gist(present)


def _gist(spec: str) -> tuple[list[str], list[str]]:
    """Mounts and hooks may come in any order. Which node goes with which name may not."""
    return sorted(spec.splitlines()), re.findall(r"\bname: .*|/dev/nvidia\d+", spec)


def _ensure_spec(report: Report, *, dry: bool, stale: bool) -> None:
    if stale or not _spec_is_current():
        report.change(f"create the GPUs' device nodes and write {_SPEC}")
        if not dry:
            systemd.start(_REFRESH, "restart")  # Not a run that the watch began halfway through an install.


def _with_runtime(daemon: Daemon) -> dict[str, Any]:
    """nvidia-ctk edits a copy, so that the real file changes only after validation, and with a backup."""
    with tempfile.TemporaryDirectory() as directory:
        copy = os.path.join(directory, "daemon.json")
        paths.put(copy, daemon_config.render(daemon.config))
        run("nvidia-ctk", "runtime", "configure", "--runtime=docker", f"--config={copy}")
        runtime = daemon_config.parse(paths.read(copy), copy).get("runtimes", {}).get("nvidia")
    if not runtime:
        raise LabError("`nvidia-ctk runtime configure` added no runtime. Reinstall nvidia-container-toolkit.")
    return daemon_config.merge(daemon.config, {"runtimes": {"nvidia": runtime}})


def _ensure_runtime(daemon: Daemon, report: Report, *, dry: bool, consent: bool, new_hook: bool) -> bool:
    """Returns whether Docker still needs a restart."""
    configured = "nvidia" in (daemon.config.get("runtimes") or {})
    if not configured and daemon_config.flag_for("runtimes", daemon.flags):
        configured = True  # Its unit passes --add-runtime, and dockerd refuses both. GPUs need only the hook.
    outdated = daemon.active and (not configured or daemon.restart_pending or (dry and new_hook))
    postponed = outdated and not dockerd.may_restart(daemon, consent)
    if not configured:
        report.change(f"add the nvidia runtime to {daemon.config_path}")
    if postponed:
        dockerd.warn_restart_pending(daemon, "nvidia_container_toolkit_allow_restart", report)
    elif outdated:
        report.change(dockerd.describe_restart(daemon))
    if dry:
        return postponed

    files = {}
    if not configured:
        config = _with_runtime(daemon)
        dockerd.validate(daemon, config, report)
        report.stop_if_refused()
        files[daemon.config_path] = daemon_config.render(config)
    if outdated:
        dockerd.note_restart_needed()
    with dockerd.undone_on_failure(daemon, files, report):
        dockerd.write(files)
        if outdated and not postponed:
            systemd.start(SERVICE, "restart")
            dockerd.start_again(daemon.running, report)
    return postponed
