"""The packages that Docker on XFS needs."""

from __future__ import annotations

import glob
import os

from . import dockerd, packages, paths, systemd
from .commands import which
from .docker_settings import DockerSettings
from .dockerd import Daemon
from .machine import Distribution
from .report import Report

_INIT_DIRECTORIES = ("/usr/local/libexec/docker", "/usr/libexec/docker", "/usr/local/lib/docker", "/usr/lib/docker")
_INIT_LINK = "/usr/local/bin/docker-init"
_REPOSITORY = "/etc/yum.repos.d/docker-ce.repo"


def _has_init(daemon: Daemon) -> bool:
    places = [daemon.option("init-path") or "", *(f"{directory}/docker-init" for directory in _INIT_DIRECTORIES)]
    return bool(which("docker-init")) or any(os.path.exists(place) for place in places)


def missing(settings: DockerSettings, distribution: Distribution, daemon: Daemon, *, xfs: bool) -> list[str]:
    names = ["xfsprogs"] if xfs and not which("mkfs.xfs") else []
    if daemon.installed:
        needs_tini = distribution.family == "debian" and not _has_init(daemon) and not which("tini-static")
        return [*names, "tini"] if needs_tini else names
    if settings.packages:
        return [*settings.packages, *names]
    if distribution.family == "el":
        return ["docker-ce", "docker-ce-cli", "containerd.io", *names]
    return ["docker.io", "ca-certificates", *names]


def _companions() -> list[str]:
    """What docker.io only recommends: its client, from Debian 13, and AppArmor's parser where the kernel needs it."""
    confined = (paths.read("/sys/module/apparmor/parameters/enabled") or "").startswith("Y")
    return [name for name in ["docker-cli", *(["apparmor"] if confined else [])] if packages.apt_offers(name)]


def check(distribution: Distribution, daemon: Daemon, report: Report) -> None:
    if distribution.family != "el":
        return
    if daemon.installed and not _has_init(daemon) and not which("tini-static"):
        report.refuse("docker-init is missing, and containers run with it. Run `dnf reinstall docker-ce`.")
    if not daemon.installed and packages.installed_version(distribution, "podman-docker"):
        report.refuse("podman-docker is installed, and Docker's packages conflict with it. Remove it.")


def install(settings: DockerSettings, distribution: Distribution, daemon: Daemon, names: list[str]) -> None:
    """A new Docker does not start here, because its mount is not there yet. A running one is not restarted."""
    if distribution.family == "el" and "docker-ce" in names and not _has_docker_repository():
        url = f"{settings.repository_url.rstrip('/')}/{distribution.version.partition('.')[0]}/$basearch/stable"
        paths.put(
            _REPOSITORY, packages.dnf_repository("docker-ce-stable", url, settings.key_url, signed_metadata=False)
        )
    packages.refresh(distribution)
    if "docker.io" in names and not settings.packages:
        names = [*names, *_companions()]
    hold = daemon.running or not daemon.active
    with systemd.held(*((dockerd.SERVICE, dockerd.CONTAINERD) if hold else ())):
        packages.install(distribution, names)


def _has_docker_repository() -> bool:
    return any("[docker-ce-stable]" in (paths.read(path) or "") for path in glob.glob("/etc/yum.repos.d/*.repo"))


def ensure_init(daemon: Daemon, report: Report, *, dry: bool) -> None:
    if not daemon.installed or _has_init(daemon):
        return
    report.change(f"link {_INIT_LINK} to tini")
    if dry:
        return
    tini = which("tini-static")
    if tini is None:
        report.refuse("Docker came without docker-init, which containers run with. Add tini to docker_xfs_packages.")
        return
    if os.path.lexists(_INIT_LINK):
        os.unlink(_INIT_LINK)  # It leads nowhere.
    os.symlink(tini, _INIT_LINK)
