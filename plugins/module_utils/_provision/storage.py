"""Making and mounting the XFS that storage_plan chose."""

from __future__ import annotations

import os
import re

from .._model.errors import LabError
from .._model.sizes import show_size
from . import disks, paths, systemd
from .commands import attempt, run
from .docker_settings import DockerSettings
from .report import Report
from .storage_plan import Storage, StorageFacts

_OWN_LINKS = "/etc/gpulab/disks"


def unit_name(point: str) -> str:
    return run("systemd-escape", "--path", "--suffix", "mount", point).strip()


def unit_text(source: str, point: str, *, quotas: bool) -> str:
    """Only Docker pulls this unit in, so a dead disk never keeps the host from booting."""
    is_image = not source.startswith(("/dev/", _OWN_LINKS))
    options = ",".join([*(["loop"] if is_image else []), *(["prjquota"] if quotas else []), "nofail"])
    # Given a file that is missing, mount takes any loop device whose file has that name, also in another namespace.
    needs = f"RequiresMountsFor={source}\nAssertPathExists={source}\n" if is_image else ""
    return (
        f"{systemd.HEADER}[Unit]\nDescription=XFS for Docker\n{needs}\n"
        f"[Mount]\nWhat={source}\nWhere={point}\nType=xfs\nOptions={options}\n"
    )


def _unit_file(settings: DockerSettings) -> str:
    return f"{systemd.UNITS}/{unit_name(settings.home)}"


def observe(settings: DockerSettings) -> StorageFacts:
    unit = paths.read(_unit_file(settings)) or ""
    source = re.search(r"^What=(.*)$", unit, re.MULTILINE) if unit.startswith(systemd.HEADER) else None
    return StorageFacts(
        device=disks.examine(settings.device) if settings.device else None,
        image=disks.examine(settings.image_path),
        room_for_image=paths.free_space(settings.image_path),
        mounted=disks.mount_at(settings.home),
        home_has_files=bool(paths.entries(settings.home)),
        unit_source=source[1] if source else "",
        kernel_xfs=disks.kernel_has_xfs(),
        kernel_quotas=disks.kernel_has_quotas(),
        loop_devices=os.path.exists("/dev/loop-control"),
    )


def load_kernel_module() -> None:
    """Whether XFS has quotas shows only once it is loaded."""
    if disks.kernel_has_quotas() is None:
        attempt("modprobe", "xfs")


def ensure(settings: DockerSettings, facts: StorageFacts, plan: Storage, report: Report, *, dry: bool) -> None:
    if plan.kind == "existing":
        return
    if plan.action:
        report.change(_describe(settings, plan))
    if not facts.mounted:
        report.change(f"mount the XFS at {settings.home}")
    quotas = facts.kernel_quotas is not False
    if paths.read(_unit_file(settings)) != unit_text(facts.unit_source, settings.home, quotas=quotas):
        report.change(f"write {_unit_file(settings)}")
    if dry:
        return

    if plan.action == "create":
        disks.create_image(settings.image_path, plan.size)
    elif plan.action in ("format", "wipe"):
        disks.format_device(settings.device, wipe=plan.action == "wipe")
    source = _device_source(settings.device) if plan.kind == "device" else facts.unit_source or settings.image_path
    if paths.put(_unit_file(settings), unit_text(source, settings.home, quotas=quotas)):
        systemd.reload()
    if not facts.mounted:
        systemd.start(unit_name(settings.home))
    mount = disks.mount_at(settings.home)
    if mount is None or mount.fstype != "xfs":
        raise LabError(f"{source} is not mounted at {settings.home}. See `journalctl -u {unit_name(settings.home)}`.")
    if plan.action == "grow":
        disks.grow_image(settings.image_path, plan.size, mount)


def _describe(settings: DockerSettings, plan: Storage) -> str:
    if plan.kind == "image":
        return f"{plan.action} the XFS image {settings.image_path} ({show_size(plan.size)})"
    return f"{'erase' if plan.action == 'wipe' else 'format'} {settings.device} and put XFS on it"


def _device_source(device: str) -> str:
    """A name that outlives a reboot, which may reorder /dev/sdX."""
    uuid = disks.examine(device).uuid
    if not uuid:
        raise LabError(f"{device} does not show the XFS that was just made on it. Check the disk with `dmesg`.")
    if os.path.exists("/run/udev/control"):
        return f"/dev/disk/by-uuid/{uuid}"
    # Without udev nothing makes that link, and systemd would wait in vain for any path under /dev.
    link = f"{_OWN_LINKS}/{uuid}"
    if os.path.realpath(link) != os.path.realpath(device):
        os.makedirs(_OWN_LINKS, exist_ok=True)
        if os.path.lexists(link):
            os.unlink(link)
        os.symlink(device, link)
    return link
