"""Whether the host has NVIDIA GPUs, and a driver that works."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from . import paths
from .commands import NOT_FOUND, TIMED_OUT, attempt
from .machine import Distribution
from .report import Report

_PATIENCE = 90  # seconds; without persistence mode, a driver wakes its cards one by one
_HOW_TO_INSTALL = {
    "debian": "`apt install linux-headers-$(uname -r) nvidia-driver` from non-free",
    "ubuntu": "`ubuntu-drivers install --gpgpu` and the nvidia-utils package of that version",
    "el": "`dnf module install nvidia-driver:open-dkms` from NVIDIA's CUDA repository",
}


@dataclass(frozen=True)
class Driver:
    cards_on_bus: int
    status: int  # of `nvidia-smi -L`
    output: str


def cards_on_bus(devices: str = "/sys/bus/pci/devices") -> int:
    """NVIDIA's display and 3D controllers, less those that are set aside for virtual machines."""
    return sum(
        (paths.read(f"{devices}/{address}/vendor") or "").strip() == "0x10de"
        and (paths.read(f"{devices}/{address}/class") or "").startswith("0x03")
        and not os.path.realpath(f"{devices}/{address}/driver").endswith("/vfio-pci")
        for address in paths.entries(devices)
    )


def observe() -> Driver:
    result = attempt("nvidia-smi", "-L", timeout=_PATIENCE)
    return Driver(cards_on_bus(), result.returncode, (result.stdout + result.stderr).strip())


def has_gpus(driver: Driver, distribution: Distribution, report: Report) -> bool:
    """A driver that is missing or broken is an unmet need, and never taken for a host without GPUs."""
    working = len(re.findall(r"^GPU \d+:.*\(UUID", driver.output, re.MULTILINE))
    said = " ".join(line for line in driver.output.splitlines() if "(UUID" not in line)
    skip = "To go on without GPUs, set nvidia_container_toolkit_enabled: false."
    if working:
        if driver.status or working < driver.cards_on_bus:
            report.warn(f"Only {working} of this host's GPUs answer. Look for Xid errors in `dmesg`. {said}".strip())
        return True
    if "version mismatch" in driver.output:
        report.refuse(
            "NVIDIA's kernel module and libraries differ in version, as they do after an upgrade. "
            "Reboot the host. If that does not help, reinstall the driver."
        )
    elif driver.status == TIMED_OUT:
        report.refuse(f"The NVIDIA driver hangs: nvidia-smi gave {said}. Look at `dmesg`, and reboot the host.")
    elif not driver.cards_on_bus:
        if driver.status != NOT_FOUND:
            report.warn(f"No NVIDIA GPU is on the PCI bus, so the container toolkit is skipped. nvidia-smi: {said}")
        return False
    elif driver.status == NOT_FOUND:
        how = _HOW_TO_INSTALL.get(distribution.id) or _HOW_TO_INSTALL[distribution.family]
        report.refuse(
            f"This host has {driver.cards_on_bus} NVIDIA GPU(s) and no driver. "
            f"Install it with {how}, and reboot. {skip}"
        )
    else:
        report.refuse(
            f"This host has {driver.cards_on_bus} NVIDIA GPU(s), and its driver is not loaded. Reboot. If that does "
            "not help, check `dkms status` for this kernel, and that nouveau or Secure Boot does not block it. "
            f"{skip} nvidia-smi said: {said}"
        )
    return True
