"""The source's copy of a container that is being moved. The placement says whether it may run again, or is to go."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

from .._model.errors import LabError, Unavailable
from .._model.fleet import ARRIVED, COPYING, Move, Placement
from .._model.moves import DISK, docker_volume_tree, volume_tree
from .._model.records import ContainerRecord
from .._model.spec import ABSENT, STOPPED
from .._system.docker_transfer import volume_directory
from .._system.move_marks import ARRIVED_HERE, LEAVING, LEFT, Marks
from .._system.trees import fingerprint
from .containers import remove
from .power import bring_to
from .run import Run
from .volumes import remove_volume


def settle_departures(run: Run) -> None:
    """Comes before recovery, which starts a stopped source again unless it is blocked here."""
    for name in list(run.fleet.placements):
        while (placement := run.fleet.placements.get(name)) and (move := placement.move):
            if move.source != run.host.name:
                break
            if move.stage != COPYING:
                _settle(run, name, placement, move)
                break
            # This run has the lock, so nothing is being sent. Once this is written, the target cannot take over.
            if not run.writes or run.fleet.save_placement(name, replace(placement, move=None)):
                run.warn(f"The move of {name} to {move.target} did not happen. It stays on {move.source}.")
                run.repaired = True
                break
    _block_forgotten_moves(run)


def user_trees(
    run: Run, record: ContainerRecord | None, volumes: Iterable[str], docker_volumes: Iterable[str]
) -> dict[str, Path]:
    """Those of the trees that its user writes to which still exist."""
    container = run.docker.find(record.docker_id) if record and record.state != ABSENT else None
    trees = {DISK: run.layer(container).upper if container else None}
    trees.update({volume_tree(name): run.storage.volume_data(name) for name in volumes})
    trees.update({docker_volume_tree(name): volume_directory(run.docker, name) for name in docker_volumes})
    return {name: path for name, path in trees.items() if path and path.is_dir()}


def fingerprints(trees: dict[str, Path]) -> dict[str, str]:
    return {name: fingerprint(path, lambda path, status: False) for name, path in trees.items()}


def _block_forgotten_moves(run: Run) -> None:
    leaving = Marks(run.storage, LEAVING)
    marks = leaving.all()
    for name, record in run.ledger.containers.items():
        placement = run.fleet.placements.get(name)
        if record.uid in marks and not placement:
            run.blocked[name] = (
                f"{name} was being moved to {marks[record.uid]['target']} when etcd lost its placement, and may run "
                f"there. If it does not, delete {leaving.path(record.uid)} to go on with this copy."
            )
        elif record.uid in marks and placement and not placement.move and run.writes:
            leaving.clear(record.uid)


def _settle(run: Run, name: str, placement: Placement, move: Move) -> None:
    record = run.ledger.containers.get(name)
    record = record if record and record.uid == move.uid else None
    run.blocked[name] = f"{name} is being moved to {move.target}. Run the playbook gpulab.core.move again to finish."
    if not run.writes:
        return
    try:
        if record and run.docker.find(record.docker_id):
            bring_to(run, record.docker_id, STOPPED)
        if move.stage == ARRIVED:
            Marks(run.storage, LEFT).put(name, asdict(replace(placement, move=None)))
            _delete(run, name, record, move)
            for kind in (LEAVING, ARRIVED_HERE):
                Marks(run.storage, kind).clear(move.uid)
            run.fleet.save_placement(name, replace(placement, move=None))
            del run.blocked[name]
            run.repaired = True
            run.observe()
    except Unavailable:
        raise
    except (LabError, OSError) as error:
        run.blocked[name] = f"{name} is on {move.target} now, but its copy on {move.source} was not deleted: {error}"
        run.warn(run.blocked[name])


def _delete(run: Run, name: str, record: ContainerRecord | None, move: Move) -> None:
    trees = user_trees(run, record, move.volumes, move.docker_volumes)
    changed = [tree for tree, found in fingerprints(trees).items() if found != move.fingerprints.get(tree)]
    if changed:
        raise LabError(
            f"after the copy, something wrote to its {', '.join(f'{tree} ({trees[tree]})' for tree in changed)}. "
            f"Take what you need, remove the old container of {name} with docker rm and any volume's directory that "
            "is named here, and run again."
        )
    if record:
        remove(run, record)
    for volume in move.volumes:
        if volume in run.ledger.volumes:
            remove_volume(run, run.ledger.volumes[volume])
    for volume in move.docker_volumes:
        run.docker.remove_volume(volume)
