"""Whether Docker stays where it is or goes to the XFS, and its daemon.json. No side effects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import daemon_config
from .disks import Mount
from .docker_settings import DockerSettings
from .dockerd import Daemon
from .paths import is_under
from .report import Report
from .storage_plan import Storage, StorageFacts, check_device, check_mount, no_quotas, plan_storage

_STORES = ("overlay2", "containerd")
_HOW_TO_MOVE = "Set docker_xfs_move_existing: true to copy it to the XFS"


@dataclass(frozen=True)
class Root:
    path: str
    mount: Mount
    has_files: bool = False
    holds_data: bool = False  # images, containers or volumes
    holds_lab: bool = False  # this collection's volumes or snapshots
    store: str = ""


@dataclass(frozen=True)
class RootFacts:
    docker: Root
    docker_target: Root
    containerd: Root
    containerd_target: Root
    containerd_is_shared: bool = False  # it runs tasks that are not Docker's
    missing_mount: str = ""  # Docker is told to wait for this, and it is not mounted


@dataclass(frozen=True)
class Move:
    source: Root
    target: str
    copy: bool


@dataclass(frozen=True)
class DockerPlan:
    storage: Storage | None  # None: Docker stays on the file system that it has
    root: str
    store: str
    config: Mapping[str, Any]
    guard: str  # the mount point that Docker must not start without
    guard_containerd: bool
    docker_move: Move | None
    containerd_move: Move | None

    @property
    def moves(self) -> list[Move]:
        return [move for move in (self.docker_move, self.containerd_move) if move]


def plan_docker(
    settings: DockerSettings, daemon: Daemon, roots: RootFacts, disks: StorageFacts, report: Report
) -> DockerPlan:
    _check_expected_mount(settings, roots, disks, report)
    current = _current_store(daemon, roots.docker)
    holds_data = roots.docker.holds_data or (current == "containerd" and roots.containerd.holds_data)
    store = _choose_store(settings, daemon, roots, current, holds_data, report)
    at_home = _is_on(roots.docker, settings.home)

    storage = docker_move = containerd_move = None
    if at_home or not _stays(settings, daemon, roots.docker, store, holds_data):
        storage = plan_storage(settings, disks, report)
        point = settings.home
        if not at_home:
            target = roots.docker_target
            if target.has_files and not target.store and not holds_data:
                report.refuse(f"{target.path} holds files that are not Docker's. Move them, or use another mount.")
            docker_move = _move(roots.docker, target, holds_data, report)
    else:
        point = _keep(settings, roots.docker, disks, report)

    if store == "containerd" and point and not _is_on(roots.containerd, point):
        if storage and (settings.move_existing or not roots.containerd.holds_data):
            containerd_move = _move(roots.containerd, roots.containerd_target, roots.containerd.holds_data, report)
        else:
            report.warn(
                f"Images and system disks are in {roots.containerd.path}, outside the XFS, so disk_size is refused "
                f"here. {_HOW_TO_MOVE}, with docker_xfs_existing_mount if the role did not make {point}."
            )

    wanted = dict(settings.daemon_options)
    root = docker_move.target if docker_move else roots.docker.path
    if storage and (docker_move or not _is_configured(daemon, root)):
        wanted.update({"data-root": root, "graph": None})
    if docker_move or store != current:
        wanted.update(_store_options(daemon, wanted, store))
    plan = DockerPlan(
        storage=storage,
        root=root,
        store=store,
        config=_merged(daemon, wanted, report),
        guard="" if point == "/" else point,
        guard_containerd=bool(containerd_move) or (store == "containerd" and _is_on(roots.containerd, point)),
        docker_move=docker_move,
        containerd_move=containerd_move,
    )
    _check_moves(settings, daemon, roots, plan, report)
    return plan


def _is_on(root: Root, point: str) -> bool:
    return root.mount.point == point or (point not in ("", "/") and is_under(root.path, point))


def _is_configured(daemon: Daemon, root: str) -> bool:
    """False only after a move that was killed between leaving its link and writing daemon.json."""
    return bool(daemon.option("data-root") or daemon.config.get("graph")) or root == "/var/lib/docker"


def _check_expected_mount(settings: DockerSettings, roots: RootFacts, disks: StorageFacts, report: Report) -> None:
    """With its disk away, a Docker full of data looks like a new one."""
    if roots.missing_mount and not (roots.missing_mount == settings.home and disks.unit_source):
        report.refuse(
            f"Docker's data is on {roots.missing_mount}, which is not mounted. Mount it. If that disk is gone for "
            "good, remove gpulab-storage.conf from /etc/systemd/system/docker.service.d and containerd.service.d."
        )


def _current_store(daemon: Daemon, root: Root) -> str:
    if daemon.store:
        return daemon.store
    if (daemon.config.get("features") or {}).get("containerd-snapshotter"):
        return "containerd"
    return str(daemon.option("storage-driver") or root.store)


def _choose_store(
    settings: DockerSettings, daemon: Daemon, roots: RootFacts, current: str, holds_data: bool, report: Report
) -> str:
    if not holds_data and roots.docker_target.holds_data:  # Our disk, in a host that was installed anew.
        current, holds_data = roots.docker_target.store, True
    if settings.image_store == "auto":
        keep = current and (current in _STORES or holds_data or daemon.option("storage-driver"))
        store = current if keep else "overlay2"
    else:
        store = settings.image_store
        if holds_data and current not in ("", store):
            report.refuse(
                f"docker_xfs_image_store is {store}, but Docker keeps its images and containers in {current}, "
                "and a switch would hide them all. Set docker_xfs_image_store: auto."
            )
    if store not in _STORES:
        say = report.refuse if settings.move_existing else report.warn
        say(
            f"Docker uses the {store} storage driver, whose data cannot move to XFS or pass to a container's next "
            "version. Save what you need, empty Docker, and set docker_xfs_image_store: overlay2."
        )
    return store


def _stays(settings: DockerSettings, daemon: Daemon, root: Root, store: str, holds_data: bool) -> bool:
    if store not in _STORES:
        return True
    if settings.move_existing:
        return False
    if holds_data:
        return True
    someone_chose_it = bool(daemon.option("data-root")) or (root.mount.fstype == "xfs" and root.mount.quotas)
    return someone_chose_it and not settings.names_storage


def _keep(settings: DockerSettings, root: Root, disks: StorageFacts, report: Report) -> str:
    """Leave Docker where it is. Returns the mount point, if that is an XFS."""
    if disks.device:
        check_device(settings, disks.device, report)
    if settings.names_storage:
        report.warn(f"{settings.device or settings.home} is not used: Docker stays in {root.path}. {_HOW_TO_MOVE}.")
    if root.mount.fstype == "xfs":
        check_mount(settings, root.mount, report)
        return root.mount.point
    no_quotas(settings, f"Docker stays in {root.path}, on {root.mount.fstype}", _HOW_TO_MOVE, report)
    return ""


def _move(source: Root, target: Root, holds_data: bool, report: Report) -> Move:
    if holds_data and target.has_files:
        report.refuse(
            f"{source.path} holds data and {target.path} is not empty. Nothing is overwritten: "
            f"move {target.path} away. If an interrupted move left it, {source.path} is still the one in use."
        )
    if is_under(target.path, source.path):
        report.refuse(f"{target.path} would be inside {source.path}. Choose another docker_xfs_mount_point.")
    if source.holds_lab and source.mount.quotas:
        report.refuse(
            f"{source.path} holds lab volumes under XFS quotas, and a copy would lose their limits. "
            "Unset docker_xfs_move_existing. An image file grows with docker_xfs_image_size."
        )
    elif source.holds_lab and source.mount.point == source.path:
        report.refuse(
            f"{source.path} is a mount point, so it cannot become a link to the copy, and the lab's volumes would "
            "still point into it. Mount that disk elsewhere and link to it first, or unset docker_xfs_move_existing."
        )
    return Move(source, target.path, copy=source.has_files and not target.has_files)


def _check_moves(settings: DockerSettings, daemon: Daemon, roots: RootFacts, plan: DockerPlan, report: Report) -> None:
    if plan.moves and daemon.running and not settings.allow_restart:
        report.refuse(
            f"Moving Docker's data stops {daemon.running_text} until the copy is done. "
            "Stop them first, or set docker_xfs_allow_restart: true."
        )
    if plan.containerd_move and roots.containerd_is_shared:
        report.refuse("containerd also runs containers that are not Docker's. Stop them before its root can move.")


def _store_options(daemon: Daemon, wanted: Mapping[str, Any], store: str) -> dict[str, Any]:
    """Spelt out, because Docker's default changed with version 29."""
    features = dict(wanted.get("features") or {})
    if store == "containerd":
        driver = {"storage-driver": None} if daemon.config.get("storage-driver") == "overlay2" else {}
        return {**driver, "features": {**features, "containerd-snapshotter": True}}
    if (daemon.config.get("features") or {}).get("containerd-snapshotter"):
        return {"storage-driver": store, "features": {**features, "containerd-snapshotter": False}}
    return {"storage-driver": store}


def _merged(daemon: Daemon, wanted: Mapping[str, Any], report: Report) -> dict[str, Any]:
    allowed = {}
    for key, value in wanted.items():
        flag = daemon_config.flag_for(key, daemon.flags)
        if flag is None or value is None:
            allowed[key] = value
        elif daemon.flags[flag] != (str(value).lower() if isinstance(value, bool) else str(value)):
            report.refuse(
                f"docker.service starts dockerd with --{flag}, and Docker does not start when {daemon.config_path} "
                f"sets {key} too. Remove the flag; `systemctl cat docker` shows where it comes from."
            )
    return daemon_config.merge(daemon.config, allowed)
