"""Whether a container can leave its host, and whether it fits on another. All of it is checked before it stops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from .._model.entries import ContainerEntry, Rollback, VolumeEntry
from .._model.errors import LabError
from .._model.fleet import COPYING, Member, Placement
from .._model.host import DockerContainer, Findings, Host
from .._model.moves import DISK, Offer, docker_volume_tree
from .._model.records import ContainerRecord, Ledger, docker_name
from .._model.sizes import show_size
from .._model.spec import STOPPED
from . import guards
from .caps import check_cap
from .holdings import Holdings
from .steps import ContainerStep
from .versions import plan_container
from .volumes import plan_volume, users_of
from .wishes import Wish

_RESERVE = 256 << 20  # Left free, since everyone's containers share the file system.


def locate(
    name: str, target: str, hint: str, placement: Placement | None, members: Sequence[Member]
) -> tuple[str, bool]:
    """The host that it comes from, and whether anything is left to copy."""
    move = placement.move if placement else None
    if move and move.stage != COPYING:
        if move.target != target:
            raise LabError(f"The move of {name} to {move.target} is not finished. Run it again first.")
        return move.source, False
    found = [member.name for member in members if name in member.ledger.containers]
    if placement and placement.host in found and hint not in ("", placement.host):
        raise LabError(f"The fleet knows {name} as the container on {placement.host}, so only that one can be moved.")
    chosen = placement.host if placement and placement.host in found else hint
    found = [host for host in found if chosen in ("", host)]
    if not found:
        raise LabError(f"{hint or 'The fleet'} has no container named {name}. gpulab.core.status lists them.")
    if len(found) > 1:
        raise LabError(f"{' and '.join(found)} each have a container named {name}. Say which with move_from.")
    return found[0], found[0] != target


def check_departure(
    record: ContainerRecord, container: DockerContainer, ledger: Ledger, host: Host, interrupt_jobs: bool
) -> None:
    guards.check_storage(record.name, host)
    if record.kept:
        raise LabError(
            f"{record.name} has kept versions ({', '.join(str(kept.number) for kept in record.kept)}), which a move "
            "does not carry. Apply it with keep_versions: 0 first, which deletes them."
        )
    for volume in sorted({mount.source for mount in container.volumes} | record.spec.volume_names):
        others = users_of(volume, ledger.containers.values(), host) - {record.name}
        if others:
            raise LabError(
                f"{record.name} cannot take the volume {volume} along, because {', '.join(sorted(others))} mounts it "
                "too. Take it out of the volumes of one of them first."
            )
    if not interrupt_jobs:
        guards.check_idle(record.name, container, host, "set move_interrupt_jobs: true")


def check_room(offer: Offer, images: Sequence[str], free: int, host: str) -> None:
    """The disk and Docker's own volumes are received aside and then copied, so they count twice."""
    twice = [DISK, *(docker_volume_tree(mount.source) for mount in offer.carried)]
    needed = sum(offer.trees.values()) + sum(offer.trees[tree] for tree in twice) + _RESERVE
    needed += 2 * sum(offer.images[image] for image in images)  # Docker unpacks an image from a copy of its archive.
    if needed > free:
        raise LabError(
            f"{offer.name} needs {show_size(needed)} on {host}, which has {show_size(free)} free. "
            "Make room there, or choose another host."
        )


def plan_arrival(
    offer: Offer, ledger: Ledger, host: Host, findings: Findings, secrets: dict[str, str], disk: str
) -> ContainerStep:
    """The step that makes it here from the directory `disk`, stopped, with cards and ports that are free."""
    volumes = [volume.name for volume in offer.volumes]
    number = offer.version.number + 1
    taken = [f"a container named {offer.name}"] * (offer.name in ledger.containers)
    taken += [
        f"a Docker container named {name}" for name in [docker_name(offer.name, number)] if host.container_named(name)
    ]
    taken += [
        f"a volume named {name}"
        for name in (*volumes, *(mount.source for mount in offer.carried))
        if name in ledger.volumes or name in host.docker_volumes or name in host.stored_volumes
    ]
    if taken:
        raise LabError(f"{offer.name} cannot move to {host.name}, which has {' and '.join(taken)}. Remove that first.")
    if ledger.host and ledger.host.out_of_service:
        raise LabError(f"{offer.name} cannot move to {host.name}, which is out of service. Choose another host.")
    for volume in offer.volumes:
        plan_volume(VolumeEntry(volume.name, asdict(volume.spec)), None, host, findings)

    origin = Rollback(offer.version.number, offer.version.image_id, files_of=disk)
    entry = ContainerEntry(offer.name, state=offer.state, reclaim=offer.version.reclaim, rollback=origin)
    holdings = Holdings.of(ledger, host)
    step = plan_container(Wish(entry, offer.version.spec, secrets=secrets), host, findings, holdings, volumes)
    check_cap(step, findings.allowances, holdings, ledger.containers)
    if not step.intent:
        raise ValueError("a new container has an intent")
    version, changes = replace(step.intent.target, number=number), (f"moved from {offer.source}",)
    return replace(
        step,
        after=ContainerRecord(offer.name, offer.uid, STOPPED, version),
        intent=replace(step.intent, target=version, state=STOPPED, changes=changes),
        changes=changes,
        carried=offer.carried,
    )
