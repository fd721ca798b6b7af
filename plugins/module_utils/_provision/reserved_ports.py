"""Keeps the kernel from using our host ports for outgoing connections, which would stop a container from starting."""

from __future__ import annotations

from pathlib import Path

from . import paths
from .report import Report

_SETTING = Path("/proc/sys/net/ipv4/ip_local_reserved_ports")
_FILE = "/etc/sysctl.d/90-gpulab.conf"


def merged(current: str, first: int, last: int) -> str:
    """The kernel's list of ranges with ours in it. What others reserved stays."""
    ranges = [(int(part.partition("-")[0]), int(part.rpartition("-")[2])) for part in current.split(",") if part]
    if any(low <= first and last <= high for low, high in ranges):
        return current
    return ",".join(filter(None, (current, f"{first}-{last}")))


def reserve(first: int, last: int, report: Report, dry: bool) -> None:
    current = _SETTING.read_text(encoding="ascii").strip()
    wanted = merged(current, first, last)
    if wanted == current and paths.read(_FILE):
        return
    report.change(f"reserve the ports {first} to {last} in {_FILE}")
    if not dry:
        paths.put(_FILE, f"# Written by gpulab.core.\nnet.ipv4.ip_local_reserved_ports = {wanted}\n")
        _SETTING.write_text(wanted, encoding="ascii")
