"""What Docker's and containerd's directories hold. Read from disk, because Docker may be stopped or removed."""

from __future__ import annotations

import glob
import os
import re

from . import daemon_config, disks, paths, systemd
from .docker_plan import Root, RootFacts
from .docker_settings import DockerSettings
from .dockerd import SERVICE, Daemon

CONTAINERD_CONFIG = "/etc/containerd/config.toml"
_DOCKER_DATA = ("containers/*", "volumes/*/", "image/*/imagedb/content/*/*", "swarm/*", "plugins/*/rootfs", "gpulab/*")
_CONTAINERD_DATA = ("io.containerd.content.v1.content/blobs/*/*", "io.containerd.snapshotter.v1.*/snapshots/*")
_TASKS = "/run/containerd/io.containerd.runtime.v2.task"


def guard_file(unit: str) -> str:
    return f"{systemd.UNITS}/{unit}.d/gpulab-storage.conf"


def guard_text(point: str) -> str:
    """Without its mount Docker would start empty, and people would fill the wrong disk."""
    return f"{systemd.HEADER}[Unit]\nRequiresMountsFor={point}\nAssertPathIsMountPoint={point}\n"


def _matches(directory: str, *patterns: str) -> bool:
    return any(next(glob.iglob(f"{glob.escape(directory)}/{pattern}"), None) for pattern in patterns)


def store_on_disk(root: str) -> str:
    drivers = [name for name in paths.entries(f"{root}/image") if os.path.isdir(f"{root}/image/{name}/imagedb")]
    used = [name for name in drivers if _matches(root, f"image/{name}/imagedb/content/*/*")]
    if used or drivers:
        return (used or drivers)[0]
    return "containerd" if os.path.isdir(f"{root}/containers") else ""


def _root(path: str, patterns: tuple[str, ...]) -> Root:
    path = os.path.realpath(path)
    return Root(
        path=path,
        mount=disks.mount_of(path),
        has_files=bool(paths.entries(path)),
        holds_data=_matches(path, *patterns),
        holds_lab=_matches(path, "gpulab/*"),
        store=store_on_disk(path),
    )


def observe(settings: DockerSettings, daemon: Daemon) -> RootFacts:
    configured = daemon.option("data-root") or daemon.config.get("graph") or "/var/lib/docker"
    guard = re.search(r"^AssertPathIsMountPoint=(.*)$", paths.read(guard_file(SERVICE)) or "", re.MULTILINE)
    return RootFacts(
        docker=_root(daemon.root or configured, _DOCKER_DATA),
        docker_target=_root(os.path.join(settings.home, "docker"), _DOCKER_DATA),
        containerd=_root(daemon_config.containerd_root(paths.read(CONTAINERD_CONFIG) or ""), _CONTAINERD_DATA),
        containerd_target=_root(os.path.join(settings.home, "containerd"), _CONTAINERD_DATA),
        containerd_is_shared=any(paths.entries(f"{_TASKS}/{name}") for name in paths.entries(_TASKS) if name != "moby"),
        missing_mount=guard[1] if guard and not disks.mount_at(guard[1]) else "",
    )
