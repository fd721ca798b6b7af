"""The variables of the docker_xfs role, checked."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._model.errors import LabError
from .._model.sizes import parse_size
from .report import Report

# These end up in unit files and TOML, each with quoting rules of its own.
_PLAIN_PATH = re.compile(r"/[A-Za-z0-9_./+-]*")
_OWN_KEYS = {
    "data-root": "docker_xfs_mount_point or docker_xfs_existing_mount",
    "storage-driver": "docker_xfs_image_store",
}


@dataclass(frozen=True)
class DockerSettings:
    device: str = ""
    wipe_device: str = ""
    existing_mount: str = ""
    image_path: str = "/var/lib/docker-xfs.img"
    image_size: int | None = None  # None: choose one
    mount_point: str = "/var/lib/docker-xfs"
    require_quotas: bool = False
    move_existing: bool = False
    allow_restart: bool = False
    image_store: str = "auto"
    daemon_options: Mapping[str, Any] = field(default_factory=dict)
    packages: tuple[str, ...] = ()
    repository_url: str = ""
    key_url: str = ""

    @property
    def home(self) -> str:
        """Where the XFS is mounted."""
        return self.existing_mount or self.mount_point

    @property
    def names_storage(self) -> bool:
        return bool(self.device or self.existing_mount)


def parse(given: Mapping[str, Any], report: Report) -> DockerSettings:
    values = {**given, "packages": tuple(given["packages"]), "image_size": _image_size(given["image_size"], report)}
    for name in ("existing_mount", "image_path", "mount_point"):
        if given[name] or name != "existing_mount":
            values[name] = os.path.realpath(given[name])
            if not (_PLAIN_PATH.fullmatch(given[name]) and _PLAIN_PATH.fullmatch(values[name])):
                report.refuse(
                    f"docker_xfs_{name} is {given[name]!r}. Give an absolute path of letters, digits and _ . + -"
                )
    settings = DockerSettings(**values)
    if settings.device and settings.existing_mount:
        report.refuse("docker_xfs_device and docker_xfs_existing_mount are both set. Keep one of them.")
    if settings.device and not settings.device.startswith("/"):
        report.refuse(f"docker_xfs_device is {settings.device!r}. Give a full path, such as /dev/disk/by-id/NAME.")
    if settings.wipe_device not in ("", settings.device):
        report.refuse(
            f"docker_xfs_wipe_device is {settings.wipe_device!r} and docker_xfs_device is {settings.device!r}. "
            "To erase a device, give the same path in both."
        )
    for key, variable in _OWN_KEYS.items():
        if key in settings.daemon_options:
            report.refuse(f"docker_xfs_daemon_options sets {key}, which the role chooses. Use {variable}.")
    features = settings.daemon_options.get("features")
    if isinstance(features, dict) and "containerd-snapshotter" in features:
        report.refuse("docker_xfs_daemon_options sets containerd-snapshotter. Use docker_xfs_image_store.")
    return settings


def _image_size(value: object, report: Report) -> int | None:
    if value == "auto":
        return None
    try:
        return parse_size(value)
    except LabError as error:
        report.refuse(f"docker_xfs_image_size: {error}")
        return None
