"""Which XFS Docker gets, and whether making it could harm anything. No side effects."""

from __future__ import annotations

from dataclasses import dataclass

from .._model.sizes import show_size
from .disks import Disk, Mount
from .docker_settings import DockerSettings
from .report import Report

GIB = 1024**3
SMALLEST = GIB // 2
_LEFT_BY_DEFAULT = 5 * GIB
_LEFT_AT_LEAST = GIB
_UNUSED_TAIL = GIB // 8  # XFS leaves out a last allocation group that would be tiny.


@dataclass(frozen=True)
class StorageFacts:
    device: Disk | None
    image: Disk
    room_for_image: int
    mounted: Mount | None = None  # at the settings' home
    home_has_files: bool = False
    unit_source: str = ""  # what our mount unit mounts, if there is one
    kernel_xfs: bool = True
    kernel_quotas: bool | None = True
    loop_devices: bool = True


@dataclass(frozen=True)
class Storage:
    kind: str  # "device", "image", "unit" (as our mount unit has it) or "existing"
    action: str = ""  # "format", "wipe", "create" or "grow"
    size: int = 0
    free: int | None = None  # None while it is not mounted


def plan_storage(settings: DockerSettings, facts: StorageFacts, report: Report) -> Storage:
    free = facts.mounted.free if facts.mounted else None
    if settings.existing_mount:
        _check_existing(settings, facts.mounted, report)
        return Storage("existing", free=free)
    _check_home(settings, facts, report)
    if facts.device:
        action = check_device(settings, facts.device, report)
        _check_same_disk(settings, facts, facts.device, report)
        return Storage("device", action, free=facts.device.size if action else free)
    if facts.unit_source not in ("", settings.image_path):
        return Storage("unit", free=free)
    if not facts.loop_devices:
        report.refuse("This host has no loop devices for an image file. Load the loop module or set docker_xfs_device.")
    if facts.image.kind == "missing":
        return _new_image(settings, facts, report)
    return _existing_image(settings, facts, report)


def check_device(settings: DockerSettings, device: Disk, report: Report) -> str:
    """What to do to the named device. Our own file system is never wiped, so a forgotten consent is harmless."""
    if device.kind != "block":
        state = "does not exist" if device.kind == "missing" else "is not a block device"
        report.refuse(f"docker_xfs_device {device.path} {state}. `lsblk -p` lists this host's devices.")
    elif device.uuid:
        return ""
    elif device.in_use:
        report.refuse(
            f"{device.path} is in use: mounted, swap, or part of LVM or RAID. It was not touched. "
            "Name another device, or set docker_xfs_existing_mount if it is a mounted XFS."
        )
    elif device.size < SMALLEST:
        report.refuse(f"{device.path} has {show_size(device.size)}. Name one of {show_size(SMALLEST)} or more.")
    elif not device.contents:
        return "format"
    elif settings.wipe_device == device.path:
        return "wipe"
    else:
        report.refuse(
            f"{device.path} holds {device.contents}. It was not touched. Name a blank device, "
            f"or set docker_xfs_wipe_device: {device.path} to erase everything on it."
        )
    return ""


def check_mount(settings: DockerSettings, mount: Mount, report: Report) -> None:
    """What an XFS that someone else made cannot do."""
    if not mount.ftype:
        report.refuse(f"The XFS at {mount.point} was made with ftype=0, which overlayfs cannot use. Use another disk.")
    if not mount.reflink:
        report.warn(f"The XFS at {mount.point} was made without reflink, so copies on it take their full size.")
    if not mount.quotas:
        no_quotas(
            settings,
            f"{mount.point} is mounted without prjquota",
            "Add prjquota to its options in /etc/fstab (for /, rootflags=prjquota on the kernel's command line) "
            "and reboot",
            report,
        )


def no_quotas(settings: DockerSettings, cause: str, fix: str, report: Report) -> None:
    say = report.refuse if settings.require_quotas else report.warn
    say(f"{cause}, so size and disk_size cannot be enforced here and are refused. {fix}.")


def _check_existing(settings: DockerSettings, mounted: Mount | None, report: Report) -> None:
    if mounted and mounted.fstype == "xfs":
        check_mount(settings, mounted, report)
        return
    state = f"is {mounted.fstype}, not XFS" if mounted else "is not a mount point"
    report.refuse(
        f"docker_xfs_existing_mount {settings.existing_mount} {state}. Mount an XFS there, "
        "or unset the variable and put an image file on that disk with docker_xfs_image_path."
    )


def _check_home(settings: DockerSettings, facts: StorageFacts, report: Report) -> None:
    if not facts.kernel_xfs:
        report.refuse("The running kernel has no XFS. Install its modules, or reboot if it was just upgraded.")
    if facts.mounted and not facts.unit_source:
        report.refuse(
            f"{facts.mounted.source} is already mounted at {settings.home}. To use it, set "
            f"docker_xfs_existing_mount: {settings.home}. Otherwise choose another docker_xfs_mount_point."
        )
    elif not facts.mounted and facts.home_has_files:
        report.refuse(
            f"{settings.home} holds files that a mount would hide. Move them, or choose another docker_xfs_mount_point."
        )
    if facts.kernel_quotas is False:
        no_quotas(settings, "This kernel has no XFS project quotas", "Boot one with CONFIG_XFS_QUOTA", report)
    elif facts.mounted and facts.unit_source and not facts.mounted.quotas:
        no_quotas(settings, f"{settings.home} was mounted without prjquota", "Reboot to turn it on", report)


def _check_same_disk(settings: DockerSettings, facts: StorageFacts, device: Disk, report: Report) -> None:
    if facts.unit_source and not (device.uuid and facts.unit_source.endswith(device.uuid)):
        report.refuse(
            f"{settings.home} belongs to {facts.unit_source}, which is not {device.path}. Check docker_xfs_device. "
            "To change disks, also set another docker_xfs_mount_point and docker_xfs_move_existing: true."
        )
    elif device.uuid and device.in_use and not facts.mounted:
        report.refuse(f"{device.path} is mounted, but not at {settings.home}. Set docker_xfs_mount_point to match.")


def _new_image(settings: DockerSettings, facts: StorageFacts, report: Report) -> Storage:
    if facts.unit_source:
        report.refuse(f"{settings.image_path}, which held Docker's data, is gone. Put it back, or mount its disk.")
        return Storage("image")
    room = facts.room_for_image
    size = settings.image_size
    if size is None:
        size = min(room // 2, room - _LEFT_BY_DEFAULT) // GIB * GIB
        if size < GIB:
            report.refuse(
                f"Only {show_size(room)} is free for {settings.image_path}, and {show_size(_LEFT_BY_DEFAULT)} "
                "should stay free. Make room, or set docker_xfs_image_path, docker_xfs_image_size or docker_xfs_device."
            )
            return Storage("image")
    elif size < SMALLEST:
        report.refuse(f"docker_xfs_image_size is {show_size(size)}. Give {show_size(SMALLEST)} or more.")
    else:
        _check_room(settings, size, room, report)
    return Storage("image", "create", size, free=size)


def _existing_image(settings: DockerSettings, facts: StorageFacts, report: Report) -> Storage:
    image, size, mounted = facts.image, settings.image_size, facts.mounted
    if image.kind != "file" or not image.uuid:
        report.refuse(f"{image.path} exists and was not made by this role. Choose another docker_xfs_image_path.")
    elif image.in_use and not mounted:
        report.refuse(
            f"{image.path} is in use, but not at {settings.home}. Set docker_xfs_mount_point to where it is mounted, "
            "or choose another docker_xfs_image_path."
        )
    elif size and size < image.size:
        report.refuse(
            f"{image.path} has {show_size(image.size)}, and XFS cannot shrink to {show_size(size)}. "
            "Raise docker_xfs_image_size, or set it to auto."
        )
    elif size and (size > image.size or (mounted and mounted.size + _UNUSED_TAIL < size)):
        _check_room(settings, size - image.size, facts.room_for_image, report)
        return Storage("image", "grow", size, free=mounted.free + size - mounted.size if mounted else None)
    return Storage("image", free=mounted.free if mounted else None)


def _check_room(settings: DockerSettings, needed: int, room: int, report: Report) -> None:
    if needed and needed > room - _LEFT_AT_LEAST:
        report.refuse(
            f"{settings.image_path} needs {show_size(needed)} of a disk that has {show_size(room)} free and must "
            f"keep {show_size(_LEFT_AT_LEAST)}. Lower docker_xfs_image_size, or set docker_xfs_image_path."
        )
