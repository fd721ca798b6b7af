"""The docker_xfs role: the order of its side effects."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from .._model.errors import LabError
from . import (
    daemon_config,
    docker_install,
    docker_move,
    docker_roots,
    docker_settings,
    dockerd,
    machine,
    paths,
    storage,
    systemd,
)
from .commands import run
from .docker_plan import DockerPlan, plan_docker
from .docker_settings import DockerSettings
from .dockerd import CONTAINERD, SERVICE, Daemon
from .report import Report
from .storage_plan import StorageFacts

_FIRST_WITH_CONTAINERD_STORE = 24


@dataclass(frozen=True)
class _Survey:
    daemon: Daemon
    disks: StorageFacts
    plan: DockerPlan


def provision(given: Mapping[str, Any], report: Report, dry: bool) -> dict[str, Any]:
    distribution = machine.check(report)
    settings = docker_settings.parse(given, report)
    if not dry:
        systemd.release([SERVICE, CONTAINERD])
        storage.load_kernel_module()
    survey = _survey(settings, distribution, report)

    # Packages and the mount each reveal more of the host, so the plan is made again after them.
    makes_xfs = bool(survey.plan.storage and survey.plan.storage.action)
    names = docker_install.missing(settings, distribution, survey.daemon, xfs=makes_xfs)
    if names:
        report.change(f"install {', '.join(names)}")
        if not dry:
            docker_install.install(settings, distribution, survey.daemon, names)
            survey = _survey(settings, distribution, report)
    docker_install.ensure_init(survey.daemon, report, dry=dry)
    report.stop_if_refused()
    if survey.plan.storage:
        storage.ensure(settings, survey.disks, survey.plan.storage, report, dry=dry)
        if not dry and not survey.disks.mounted:
            survey = _survey(settings, distribution, report)

    pending = _configure(settings, survey.daemon, survey.plan, report, dry=dry)
    return {"root": survey.plan.root, "image_store": survey.plan.store, "restart_pending": pending}


def _survey(settings: DockerSettings, distribution: machine.Distribution, report: Report) -> _Survey:
    daemon = dockerd.observe()
    disks = storage.observe(settings)
    plan = plan_docker(settings, daemon, docker_roots.observe(settings, daemon), disks, report)
    docker_install.check(distribution, daemon, report)
    docker_move.check_room(plan, report)
    if daemon.installed and plan.config != daemon.config:
        dockerd.validate(daemon, plan.config, report)
        version = dockerd.major_version() if plan.store == "containerd" else None
        if version and version < _FIRST_WITH_CONTAINERD_STORE:
            report.refuse(
                f"The containerd image store needs Docker {_FIRST_WITH_CONTAINERD_STORE}, and this is {version}. "
                "Set docker_xfs_image_store: auto, or install a newer Docker."
            )
    report.stop_if_refused()
    return _Survey(daemon, disks, plan)


def _files(daemon: Daemon, plan: DockerPlan) -> dict[str, str]:
    """The files that must change. The guards come first, so that no crash leaves a new root without them."""
    files = {}
    if plan.guard:
        for unit in [SERVICE, *([CONTAINERD] if plan.guard_containerd else [])]:
            files[docker_roots.guard_file(unit)] = docker_roots.guard_text(plan.guard)
    if plan.containerd_move:
        current = paths.read(docker_roots.CONTAINERD_CONFIG) or ""
        files[docker_roots.CONTAINERD_CONFIG] = daemon_config.with_containerd_root(current, plan.containerd_move.target)
    if plan.config != daemon.config:
        files[daemon.config_path] = daemon_config.render(plan.config)
    return {path: text for path, text in files.items() if paths.read(path) != text}


def _configure(settings: DockerSettings, daemon: Daemon, plan: DockerPlan, report: Report, *, dry: bool) -> bool:
    """Returns whether Docker still needs a restart."""
    files = _files(daemon, plan)
    outdated = daemon.active and (daemon.config_path in files or daemon.restart_pending)
    postponed = outdated and not dockerd.may_restart(daemon, settings.allow_restart)
    start = not daemon.active or bool(plan.moves) or (outdated and not postponed)

    for move in plan.moves:
        if move.copy:
            report.change(f"copy {move.source.path} to {move.target}")
    for path in files:
        keys = daemon_config.changed_keys(daemon.config, plan.config) if path == daemon.config_path else []
        report.change(f"set {', '.join(keys)} in {path}" if keys else f"write {path}")
    if not daemon.enabled:
        report.change("start Docker at boot")
    if start:
        report.change(dockerd.describe_restart(daemon))
    if postponed:
        dockerd.warn_restart_pending(daemon, "docker_xfs_allow_restart", report)
    if dry:
        return postponed

    if outdated:
        dockerd.note_restart_needed()
    with dockerd.undone_on_failure(daemon, files, report):
        with docker_move.moved(daemon, plan, report) if plan.moves else nullcontext():
            dockerd.write(files)
            if any(path.startswith(systemd.UNITS) for path in files):
                systemd.reload()
            if start:
                _start(daemon, plan, report)
    if not daemon.enabled:
        run("systemctl", "enable", SERVICE)
    return postponed


def _start(daemon: Daemon, plan: DockerPlan, report: Report) -> None:
    if plan.containerd_move:
        systemd.start(CONTAINERD)
    systemd.start(SERVICE, "restart")
    now = dockerd.observe()
    if (os.path.realpath(now.root), now.store) != (plan.root, plan.store):
        raise LabError(
            f"Docker should use {plan.store} in {plan.root}, and came up with {now.store} in {now.root}. "
            "`systemctl cat docker` shows what else configures it."
        )
    dockerd.start_again(daemon.running, report)
