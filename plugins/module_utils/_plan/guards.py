"""What is checked before anything stops. Each guard raises LabError, or returns warnings."""

from __future__ import annotations

from collections.abc import Collection

from .._model.errors import LabError
from .._model.host import DockerContainer, Findings, Host, Usage
from .._model.sizes import show_size
from .._model.spec import ENFORCE
from .wishes import Wish

_ROOM_TO_RESTART = 32 << 20


def check_idle(name: str, container: DockerContainer, host: Host, remedy: str = "set interrupt_jobs: true") -> None:
    """The busy guard. A process that cannot be placed in another container counts as this one's."""
    if not container.live or not container.gpu_requests:
        return
    if host.gpus.fault:
        raise LabError(f"{name} may be running GPU jobs, which cannot be checked: {host.gpus.fault} Or {remedy}.")
    uuids = container.label.intent.target.gpus if container.label else container.cards(host.gpus)
    if any(card.uuid in uuids and card.processes is None and not card.fault for card in host.gpus.cards):
        raise LabError(
            f"{name} may be running GPU jobs, since its cards do not list their processes. If not, {remedy}."
        )
    jobs = [
        f"{process.name or 'process'} (pid {process.pid}) on GPU {card.index}"
        for card in host.gpus.cards
        if card.uuid in uuids
        for process in card.processes or ()
        if process.docker_id in ("", container.id)
    ]
    if jobs:
        raise LabError(f"{name} is busy, and this change would end {', '.join(jobs)}. Wait for that, or {remedy}.")


def check_storage(name: str, host: Host) -> None:
    if not host.engine.has_layers:
        raise LabError(
            f"The disk of {name} cannot be reached, because Docker on {host.name} stores it with "
            f"{host.engine.storage}. Move Docker to overlay2; the docker_xfs role does that on a fresh host."
        )


def check_room(name: str, host: Host) -> None:
    """On a full file system Docker can stop a container, but cannot start it again."""
    if host.free_space is not None and host.free_space < _ROOM_TO_RESTART:
        raise LabError(
            f"{name} needs {show_size(_ROOM_TO_RESTART)} of room to start, and {host.engine.root} on {host.name} has "
            f"{show_size(host.free_space)} free. Delete snapshots, images or files there, and run again."
        )


def check_fabric(name: str, vfs: Collection[str], host: Host) -> None:
    if vfs and not host.has_rdma_runtime:
        raise LabError(
            f"{name} could not start with its VFs, because Docker on {host.name} lacks our runtime for them. "
            "Run the playbook gpulab.core.provision."
        )
    if gone := [pci_address for pci_address in vfs if not host.fabric.vf(pci_address)]:
        raise LabError(
            f"{name} could not start, because its VF {', '.join(gone)} is gone from {host.name}. "
            "Apply it once with restart: true, which gives it others."
        )


def check_mounts(wish: Wish, host: Host, findings: Findings, volumes: Collection[str]) -> None:
    problems = []
    for mount in wish.spec.mounts:
        if mount.is_host_path and mount.source in findings.path_faults:
            problems.append(f"{wish.name} cannot mount {mount.source}: {findings.path_faults[mount.source]}")
        elif not mount.is_host_path and mount.source not in volumes:
            problems.append(
                f"{wish.name} mounts the volume {mount.source}, which Docker on {host.name} does not have. "
                "Declare it in lab_volumes, or apply it with gpu_volume."
            )
    if problems:
        raise LabError(" ".join(problems))


def covered_volumes(wish: Wish) -> list[str]:
    """Volumes that the image or an earlier owner gave the container, and that a declared mount now replaces."""
    before = {mount.target for mount in wish.current.spec.mounts} if wish.current else set()
    new = {mount.target: mount.source for mount in wish.spec.mounts if mount.target not in before}
    return [
        f"What {wish.name} had in {mount.target} stays behind in the Docker volume {mount.source}, which "
        "docker volume prune may delete. Copy out what is needed."
        for mount in (wish.source.volumes if wish.source else ())
        if new.get(mount.target, mount.source) != mount.source
    ]


def check_limits(wish: Wish, host: Host, findings: Findings) -> None:
    if wish.spec.cpus > host.engine.cpus:
        raise LabError(
            f"{wish.name} asks for {wish.spec.cpus:g} cpus, and {host.name} has {host.engine.cpus}. Lower it."
        )
    used = findings.memory_used.get(wish.name, 0)
    if 0 < wish.spec.memory < used and not wish.entry.interrupt_jobs:
        raise LabError(
            f"{wish.name} uses {show_size(used)} of memory, so a limit of {show_size(wish.spec.memory)} would kill its "
            "processes. Choose a higher limit, or set interrupt_jobs: true."
        )


def check_size(what: str, size: int, quota: str, usage: Usage | None, fault: str) -> list[str]:
    if size and fault:
        message = f"The size {show_size(size)} of {what} cannot be enforced: {fault}."
        if quota == ENFORCE:
            raise LabError(f"{message} Run the docker_xfs role, or set quota: best_effort to go on without a limit.")
        return [message]
    if size and usage and usage.used > size and not usage.is_limited_to(size):
        raise LabError(
            f"{what} cannot be limited to {show_size(size)}, because it holds {show_size(usage.used)}. "
            "Delete files from it first, or choose a larger size."
        )
    return []
