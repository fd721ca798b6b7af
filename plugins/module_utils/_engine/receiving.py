"""The target's side of a move: check, receive aside, verify, make the container, take the placement, start."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from .._model.entries import ContainerEntry
from .._model.errors import LabError, Unavailable
from .._model.fleet import COPYING, STARTING
from .._model.host import Findings
from .._model.moves import DISK, LOGIN, SNAPSHOTS, Arrival, Offer, docker_volume_tree, volume_tree
from .._model.sizes import show_size
from .._plan.moves import check_room, plan_arrival
from .._plan.steps import ContainerStep, VolumeStep
from .._plan.wishes import Wish
from .._system import progress
from .._system.channel import Channel
from .._system.docker_transfer import create_plain_volume, import_image, name_image
from .._system.documents import decode
from .._system.files import remove_tree, write_document
from .._system.layers import layers_root
from .._system.logins import Login
from .._system.mirror import Mirror, sync_file_system
from .._system.paths import mount_fault
from .._system.tree_stream import Frame, digest_of, pack, unpack
from .arrivals import note_arrival, settle_arrival
from .handover import make_version
from .policies import allowances
from .run import Run
from .volumes import apply_volume


def check_offer(run: Run, offer: Offer) -> list[str]:
    """Raises LabError unless it fits here. Returns the images that this host lacks."""
    _plan(run, offer, {}, Path("/"))
    missing = [image for image in offer.images if not run.docker.image(image)]
    free = min(shutil.disk_usage(path).free for path in (run.engine.root, layers_root(run.engine)))
    check_room(offer, missing, free, run.host.name)
    return missing


def receive(run: Run, channel: Channel) -> Offer:
    greeting = channel.hear()
    offer = Offer.load(decode(greeting["offer"], "The source's description of the container"))
    _receive_images(run, channel, offer, check_offer(run, offer))
    staging = run.storage.scratch()
    try:
        trees, prints = _receive_trees(run, channel, offer, staging)
        try:
            _install(run, offer, greeting["secrets"], trees)
            _take_placement(run, offer, prints)
        except Unavailable:
            raise
        except (LabError, OSError):
            settle_arrival(run, offer.name)
            raise
        problem = settle_arrival(run, offer.name)
    finally:
        remove_tree(staging)
    if problem:
        raise LabError(problem)
    return offer


def _plan(run: Run, offer: Offer, secrets: dict[str, str], disk: Path) -> ContainerStep:
    spec = offer.version.spec
    paths = [mount.source for mount in spec.mounts if mount.is_host_path]
    findings = Findings(
        path_faults={path: fault for path in paths if (fault := mount_fault(path, run.config, run.engine))},
        disk_quota_fault=run.disk_quotas.fault,
        volume_quota_fault=run.volume_quotas.fault,
        allowances=allowances(run, [Wish(ContainerEntry(offer.name, state=offer.state), spec)], [offer.uid]),
    )
    return plan_arrival(offer, run.ledger, run.host, findings, secrets, str(disk))


def _receive_images(run: Run, channel: Channel, offer: Offer, missing: list[str]) -> None:
    def chunks(meter: _Meter) -> Iterator[bytes]:
        while "done" not in (frame := meter.count(channel.get()))[0]:
            yield frame[1]

    channel.say(images=missing)
    for image in missing:
        import_image(run.docker, chunks(_Meter(f"{offer.name}: copying its image", offer.images[image])))
    if not all(map(run.docker.image, (*missing, offer.version.image_id))):
        raise LabError(
            f"The image of {offer.name} has another ID on {run.host.name}, as when only one of two hosts uses Docker's "
            "containerd image store. Nothing was stopped. Choose a host with the same store."
        )
    name_image(run.docker, offer.version.image_id, offer.version.spec.image)
    channel.say(ready=True)


def _receive_trees(run: Run, channel: Channel, offer: Offer, staging: Path) -> tuple[dict[str, Path], dict[str, str]]:
    """Also returns the fingerprints of the source's trees."""
    trees: dict[str, Path] = {}
    while "tree" in (message := channel.hear()):
        tree = message["tree"]
        path = trees[tree] = staging / str(len(trees)) / "data"
        path.mkdir(parents=True)
        if not run.volume_quotas.fault and tree in (volume_tree(volume.name) for volume in offer.volumes):
            run.volume_quotas.enrol(path)  # Links join a project only by being made in it.
        meter = _Meter(f"{offer.name}: copying its {tree}", offer.trees.get(tree, 0))
        unpack(map(meter.count, iter(channel.get, None)), path)
        sync_file_system(path)
        meter = _Meter(f"{offer.name}: verifying its {tree}", offer.trees.get(tree, 0))
        if channel.hear()["digest"] != digest_of(map(meter.count, pack(path))):
            raise LabError(
                f"The copy of the {tree} of {offer.name} differs from the original, and was deleted. "
                "Check this host's disk with dmesg, and run again."
            )
    if offer.trees.keys() - trees.keys():
        raise LabError(f"A part of {offer.name} vanished from {offer.source} during the move. Run again.")
    return trees, message["fingerprints"]


def _install(run: Run, offer: Offer, secrets: dict[str, str], trees: dict[str, Path]) -> None:
    progress.report(f"{offer.name}: making its container")
    run.observe()
    step = _plan(run, offer, secrets, trees[DISK])  # This also makes sure that nothing below exists yet.
    volumes, carried = tuple(item.name for item in offer.volumes), tuple(mount.source for mount in offer.carried)
    note_arrival(run, Arrival(offer.name, offer.uid, offer.state, volumes, carried))
    for volume in offer.volumes:
        draft = trees[volume_tree(volume.name)].parent
        write_document(draft / "volume.json", asdict(volume))
        run.storage.publish(draft, run.storage.volume_data(volume.name).parent)
        apply_volume(run, VolumeStep(volume.name, volume, volume, step.changes))
    for name in carried:
        Mirror(trees[docker_volume_tree(name)], create_plain_volume(run.docker, name)).catch_up()
    if SNAPSHOTS in trees:
        run.storage.publish(trees[SNAPSHOTS], run.storage.snapshots_home(offer.uid))
    if LOGIN in trees:
        Login(offer.uid).directory.mkdir(parents=True, exist_ok=True)
        Mirror(trees[LOGIN], Login(offer.uid).directory).catch_up()
        sync_file_system(Login(offer.uid).directory)
    if step.intent:
        make_version(run, step, step.intent)
    sync_file_system(run.storage.root)
    run.warn(*step.warnings)


def _take_placement(run: Run, offer: Offer, prints: dict[str, str]) -> None:
    """From this write on only the copy here may run. It fails if the source has given the move up."""
    run.fleet.load()
    placement = run.fleet.placements.get(offer.name)
    move = placement.move if placement else None
    if placement and move and (move.stage, move.target, move.uid) == (COPYING, run.host.name, offer.uid):
        taken = replace(placement, host=run.host.name, move=replace(move, stage=STARTING, fingerprints=prints))
        if run.fleet.save_placement(offer.name, taken):
            return
    raise LabError(f"{offer.source} gave the move of {offer.name} up, and keeps it. Run again.")


class _Meter:
    def __init__(self, what: str, total: int) -> None:
        self._what, self._total, self._done, self._shown = what, total, 0, 0.0

    def count(self, frame: Frame) -> Frame:
        self._done += len(frame[1])
        if time.monotonic() - self._shown > 0.5:
            self._shown = time.monotonic()
            progress.report(f"{self._what}: {show_size(self._done)} of {show_size(max(self._total, self._done))}")
        return frame
