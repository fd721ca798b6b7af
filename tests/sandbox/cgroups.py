"""A control group for each host, in every hierarchy, so that its systemd and Docker see only their own."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from tests.rig.shell import wait_until

from .layout import Host

ROOT = Path("/sys/fs/cgroup")


def is_unified() -> bool:
    return (ROOT / "cgroup.controllers").exists()


def _parents() -> list[Path]:
    """On cgroup v1, the caller's own groups. On v2 a group with processes cannot pass controllers on, so the root."""
    if is_unified():
        return [ROOT]
    parents = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        controllers, path = line.split(":", 2)[1:]
        mount = ROOT / (controllers.removeprefix("name=") or "unified")
        own = mount / path.lstrip("/")
        if (mount / "cgroup.procs").exists():
            parents.append(own if own.is_dir() else mount)
    return parents


def _recorded(host: Host) -> list[Path]:
    record = host.state / "cgroups"
    return [Path(line) for line in record.read_text().splitlines()] if record.exists() else []


def create(host: Host) -> list[Path]:
    remove(host)
    groups = [parent / host.unique_name for parent in _parents()]
    (host.state / "cgroups").write_text("".join(f"{group}\n" for group in groups))
    for group in groups:
        group.mkdir(exist_ok=True)
        if is_unified():
            for controller in (ROOT / "cgroup.controllers").read_text().split():
                with suppress(OSError):
                    (ROOT / "cgroup.subtree_control").write_text(f"+{controller}")
        elif (group / "cpuset.cpus").exists():
            for name in ("cpuset.cpus", "cpuset.mems"):
                (group / name).write_text((group.parent / name).read_text())
    return groups


def thaw(host: Host) -> None:
    """On cgroup v1 not even SIGKILL ends a paused container."""
    for group in _recorded(host):
        for directory, _children, files in os.walk(group):
            if "freezer.state" in files:
                with suppress(OSError):
                    Path(directory, "freezer.state").write_text("THAWED")


def remove(host: Host) -> None:
    def removed() -> bool:
        for group in _recorded(host):
            for directory, _children, _files in os.walk(group, topdown=False):
                with suppress(OSError):
                    os.rmdir(directory)
        return not any(group.exists() for group in _recorded(host))

    wait_until(removed, 30)
    (host.state / "cgroups").unlink(missing_ok=True)
