"""The target's copy of a container that is being moved. The placement says whether it is to start, or to go."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path

from .._model.entries import ContainerEntry
from .._model.errors import LabError, Unavailable
from .._model.fleet import ARRIVED, STARTING, Move, Placement
from .._model.host import DockerContainer
from .._model.moves import Arrival
from .._model.roster import Roster
from .._system import progress
from .._system.files import fsync_directory, read_document, write_document
from .._system.logins import Login
from .._system.move_marks import ARRIVED_HERE, LEFT, Marks
from .applying import apply_roster
from .containers import remove
from .run import Run
from .volumes import remove_volume


def note_arrival(run: Run, arrival: Arrival) -> None:
    _notes(run).mkdir(parents=True, exist_ok=True)
    fsync_directory(run.storage.root)
    write_document(_notes(run) / f"{arrival.name}.json", asdict(arrival))


def settle_arrivals(run: Run) -> None:
    """Comes after recovery, which takes away a container that was only half made."""
    names = {path.stem for path in _notes(run).glob("*.json")}
    for name in sorted(names | {name for name in run.fleet.placements if _handed_over(run, name)}):
        run.repaired = True
        if not run.writes:
            run.warn(f"A real run would first settle the move of {name}. Check mode does not know how that ends.")
            continue
        try:
            run.warn(*filter(None, [settle_arrival(run, name)]))
        except Unavailable:
            raise
        except (LabError, OSError) as error:
            run.blocked[name] = f"The move of {name} to {run.host.name} could not be finished: {error}"
            run.warn(run.blocked[name])


def settle_arrival(run: Run, name: str) -> str:
    """Returns why the copy was given up. Empty if the container now lives here."""
    run.observe()
    stored = read_document(_notes(run) / f"{name}.json")
    arrival, move = Arrival.load(stored) if stored else None, _handed_over(run, name)
    if arrival and not (move and move.uid == arrival.uid):
        _discard(run, arrival)
        return f"The unfinished copy of {name} on {run.host.name} was deleted. Its source has everything."
    if not move:
        return ""
    if not _container(run, name, move.uid):
        if not arrival:
            raise LabError("its copy here is gone. See 'If a move is interrupted' in docs/fleet.md.")
        return _give_back(run, arrival, move, "its copy is gone.")
    if arrival:
        problem = "it did not start." if arrival.failed else _start(run, arrival)
        if problem:
            return _give_back(run, arrival, move, problem)
        Marks(run.storage, ARRIVED_HERE).put(move.uid, {"source": move.source})
        Marks(run.storage, LEFT).clear(name)
        _forget(run, arrival)  # First, since the source may be deleted from the next line on.
    placement = run.fleet.placements[name]
    left = tuple(sorted({*placement.left, move.source} - {move.target}))
    _save(run, name, Placement(move.target, left, move.volumes, replace(move, stage=ARRIVED)))
    return ""


def _start(run: Run, arrival: Arrival) -> str:
    """Returns why it does not run. Raises that instead if it ran before, because it may have been worked in."""
    progress.report(f"{arrival.name}: starting")
    before = _container(run, arrival.name, arrival.uid)
    report = apply_roster(run, Roster((ContainerEntry(arrival.name, state=arrival.state),)))
    problem = " ".join(failure.message for failure in report.failures)
    after = _container(run, arrival.name, arrival.uid)
    if after and after.state == arrival.state:
        run.warn(*filter(None, [problem]))
        return ""
    if before and before.ever_started:
        raise LabError(f"{problem} Both copies are kept.")
    return problem or "it did not stay up."


def _give_back(run: Run, arrival: Arrival, move: Move, problem: str) -> str:
    arrival = replace(arrival, failed=True)
    note_arrival(run, arrival)
    container = _container(run, arrival.name, arrival.uid)
    if container:  # Before the source may run again.
        run.docker.remove(container.id)
    _save(run, arrival.name, replace(run.fleet.placements[arrival.name], host=move.source, move=None))
    run.observe()
    _discard(run, arrival)
    return f"{arrival.name} stays on {move.source}, with all its files. On {move.target}: {problem}"


def _discard(run: Run, arrival: Arrival) -> None:
    container = _container(run, arrival.name, arrival.uid)
    if container and container.ever_started and not arrival.failed:
        raise LabError(
            f"etcd no longer knows of it, and {container.name} has run here. To keep this copy, delete "
            f"{_notes(run) / arrival.name}.json. To give it up, remove it with docker rm."
        )
    record = run.ledger.containers.get(arrival.name)
    if record and record.uid == arrival.uid:
        remove(run, record)
    for name in arrival.volumes:
        if name in run.ledger.volumes:
            remove_volume(run, run.ledger.volumes[name])
    for name in arrival.docker_volumes:
        run.docker.remove_volume(name)
    run.storage.discard(run.storage.snapshots_home(arrival.uid))
    Login(arrival.uid).remove()
    _forget(run, arrival)
    run.observe()


def _handed_over(run: Run, name: str) -> Move | None:
    move = run.fleet.placements[name].move if name in run.fleet.placements else None
    return move if move and (move.stage, move.target) == (STARTING, run.host.name) else None


def _container(run: Run, name: str, uid: str) -> DockerContainer | None:
    record = run.ledger.containers.get(name)
    return run.docker.find(record.docker_id) if record and record.uid == uid else None


def _save(run: Run, name: str, placement: Placement) -> None:
    if not run.fleet.save_placement(name, placement):
        raise Unavailable(f"Something else changed the placement of {name} during this run. Run again.")


def _forget(run: Run, arrival: Arrival) -> None:
    (_notes(run) / f"{arrival.name}.json").unlink()
    fsync_directory(_notes(run))


def _notes(run: Run) -> Path:
    return run.storage.root / "arrivals"
