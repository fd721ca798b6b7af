"""The distribution, and what every role needs of a host."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass

from . import paths
from .report import Report

_SUPPORTED = "Debian 12 and 13, Ubuntu 22.04 and 24.04, and EL 9"
_OLDEST_PYTHON = (3, 9)


@dataclass(frozen=True)
class Distribution:
    id: str
    version: str
    family: str  # "debian", "el", or "" for any other

    @property
    def supported(self) -> bool:
        if self.family == "el":
            return self.version.partition(".")[0] == "9"
        return self.version in {"debian": ("12", "13"), "ubuntu": ("22.04", "24.04")}.get(self.id, ())


def parse_os_release(text: str) -> Distribution:
    fields = {key: value.strip("\"'") for key, _sep, value in (line.partition("=") for line in text.splitlines())}
    kin = {fields.get("ID", ""), *fields.get("ID_LIKE", "").split()}
    family = "debian" if kin & {"debian", "ubuntu"} else "el" if kin & {"rhel", "centos"} else ""
    return Distribution(fields.get("ID", "unknown"), fields.get("VERSION_ID", ""), family)


def check(report: Report) -> Distribution:
    """Stop unless the host can be examined at all."""
    distribution = parse_os_release(paths.read("/etc/os-release") or "")
    name = f"{distribution.id} {distribution.version}".strip()
    if not distribution.family:
        report.refuse(f"This host runs {name}. The roles support {_SUPPORTED}.")
    elif not distribution.supported:
        report.warn(f"This host runs {name}. The roles are written for {_SUPPORTED}.")
    if sys.version_info < _OLDEST_PYTHON:
        report.refuse(
            f"{sys.executable} is older than Python 3.9. Install a newer one and set ansible_python_interpreter."
        )
    if os.geteuid():
        report.refuse("Provisioning needs root. Connect as root, or set become: true and allow sudo.")
    if not os.path.isdir("/run/systemd/system"):
        report.refuse("This host was not booted with systemd, which runs Docker and etcd. Use a host that is.")
    report.stop_if_refused()
    return distribution
