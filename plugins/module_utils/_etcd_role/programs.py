"""Decides where a host's etcd programs come from. Pure."""

from __future__ import annotations

from dataclasses import dataclass

from .._model.errors import LabError
from .model import Survey

SYSTEM_DIRECTORY = "/usr/bin"
DOWNLOAD_DIRECTORY = "/opt/gpulab/etcd"
OLDEST_SERIES = (3, 4)  # the first with learners and the /v3/ gateway

# Ubuntu 22.04 packages 3.3, and EL 9 has no package.
PACKAGED = {("debian", "12"): "3.4", ("debian", "13"): "3.5", ("ubuntu", "24.04"): "3.4"}


@dataclass(frozen=True)
class Programs:
    directory: str
    install: str  # "package", "download", or empty if they are there


def series(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".")[:2])


def running_series(survey: Survey) -> tuple[int, ...]:
    return max(map(series, survey.downloads), default=series(survey.system_version or "0"))


def choose(host: str, survey: Survey, source: str, version: str, cluster_series: tuple[int, ...]) -> Programs:
    """`cluster_series` is that of the oldest member: etcd turns away anything older."""
    usable = bool(survey.system_version) and series(survey.system_version) >= cluster_series
    if source == "package" and not usable:
        needed = ".".join(map(str, max(OLDEST_SERIES, cluster_series)))
        raise LabError(f"{host} has no etcd package of {needed} or later to use. Set etcd_install_from to auto.")
    if source == "package" or (source == "auto" and usable and not survey.downloads):
        return Programs(SYSTEM_DIRECTORY, "" if survey.system_installed else "package")
    if series(version) < max(OLDEST_SERIES, running_series(survey) if survey.data else ()):
        raise LabError(
            f"etcd_version {version} is too old for {host}: etcd cannot be downgraded, and 3.4 is the least."
        )
    return Programs(f"{DOWNLOAD_DIRECTORY}/{version}", "" if version in survey.downloads else "download")
