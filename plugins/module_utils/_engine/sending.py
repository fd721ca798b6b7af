"""The source's side of a move. It keeps everything until the placement says that the target runs."""

from __future__ import annotations

from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from .._model.errors import LabError
from .._model.fleet import Move, Placement
from .._model.moves import LOGIN, SNAPSHOTS, Offer
from .._model.records import ContainerRecord, Interlude
from .._plan.moves import check_departure
from .._system.channel import Channel
from .._system.config import Config
from .._system.docker_transfer import export_image, image_size
from .._system.documents import encode
from .._system.logins import Login
from .._system.move_marks import LEAVING, Marks
from .._system.tree_stream import Digest, pack
from .._system.trees import space_used
from . import session
from .departures import fingerprints, user_trees
from .power import take_disk
from .run import Run

# Seconds to wait for a host. Two moves in opposite directions each hold one of the two locks, and must give up.
LOCK_PATIENCE = 120


def offer_of(run: Run, name: str, interrupt_jobs: bool) -> Offer:
    record = run.existing(name)
    container = run.container_of(record)
    check_departure(record, container, run.ledger, run.host, interrupt_jobs)
    names = record.spec.volume_names
    lost = sorted(names - (run.ledger.volumes.keys() & run.host.stored_volumes.keys()))
    if lost:
        raise LabError(
            f"The volume {lost[0]} of {name} is not on {run.host.name}. Check that Docker's root is mounted."
        )
    carried = tuple(mount for mount in container.volumes if mount.source not in names)
    wanted = {record.version.image_id, *(snapshot.image_id for snapshot in run.storage.snapshots(record.uid).values())}
    images = {image: size for image in sorted(wanted) if (size := image_size(run.docker, image)) is not None}
    trees = {**_our_trees(run, record), **user_trees(run, record, sorted(names), [mount.source for mount in carried])}
    volumes = tuple(run.ledger.volumes[volume] for volume in sorted(names))
    sizes = {tree: space_used(path) for tree, path in trees.items()}
    return Offer(name, record.uid, run.host.name, container.state, record.version, volumes, carried, images, sizes)


def send(config: Config, channel: Channel, name: str, target: str, interrupt_jobs: bool) -> None:
    """Serve one target. However that ends, this host is then put as the placement says."""
    with closing(channel):
        try:
            with session.changing(config, patience=LOCK_PATIENCE) as run:
                _send(run, channel, name, target, interrupt_jobs)
        except (LabError, OSError) as error:
            with suppress(LabError):
                channel.say(error=f"On {config.host}: {error}")
    with session.changing(config):
        pass


def _send(run: Run, channel: Channel, name: str, target: str, interrupt_jobs: bool) -> None:
    offer = offer_of(run, name, interrupt_jobs)
    record = run.existing(name)
    channel.say(offer=encode(offer).decode(), secrets=run.container_of(record).secrets(record.spec.secret_env))
    for image in channel.hear()["images"]:
        for chunk in export_image(run.docker, image):
            channel.put(({}, chunk))
        channel.say(done=True)
    channel.hear()
    for tree, path in _our_trees(run, record).items():
        _send_tree(channel, tree, path)

    # It has been running all this while, so a job may have started.
    run.observe()
    check_departure(record, run.container_of(record), run.ledger, run.host, interrupt_jobs)
    volumes, carried = tuple(item.name for item in offer.volumes), tuple(mount.source for mount in offer.carried)
    placement = run.fleet.placements.get(name, Placement(run.host.name))
    move = Move(run.host.name, target, record.uid, volumes=volumes, docker_volumes=carried)
    if placement.move or not run.fleet.save_placement(name, replace(placement, host=run.host.name, move=move)):
        raise LabError(f"Another move of {name} is under way. Let that finish, or run it again.")
    Marks(run.storage, LEAVING).put(record.uid, {"target": target})
    run.store.save_container(replace(record, interlude=Interlude(offer.state)))
    take_disk(run, record.docker_id)

    trees = user_trees(run, record, volumes, carried)
    before = fingerprints(trees)
    for tree, path in trees.items():
        _send_tree(channel, tree, path)
    if fingerprints(trees) != before:
        raise LabError(f"Something wrote to the files of {name} while they were copied. Stop that, and run again.")
    channel.say(fingerprints=before)
    channel.hear()  # The lock is held until the target has decided.


def _our_trees(run: Run, record: ContainerRecord) -> dict[str, Path]:
    """Those that do not change while it runs."""
    trees = {SNAPSHOTS: run.storage.snapshots_home(record.uid), LOGIN: Login(record.uid).directory}
    return {tree: path for tree, path in trees.items() if path.is_dir()}


def _send_tree(channel: Channel, tree: str, path: Path) -> None:
    channel.say(tree=tree)
    digest = Digest()
    for frame in pack(path):
        digest.add(frame)
        channel.put(frame)
    channel.say(digest=str(digest))
