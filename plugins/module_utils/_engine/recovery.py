"""Finish or undo what a run that was killed left behind."""

from __future__ import annotations

from dataclasses import replace

from .._model.errors import LabError, Unavailable
from .._model.host import DockerContainer
from .._model.records import HANDOVER, ContainerRecord, Intent
from .._model.spec import ABSENT, STOPPED
from .._system.trees import holds_data
from . import handover
from .containers import remove
from .power import bring_to
from .restoring import end_interlude
from .run import Run
from .saving import SCRATCH_CONTAINER
from .volumes import remove_volume


def recover(run: Run) -> None:
    try:
        run.storage.clear_scratch()
    except OSError as error:
        run.warn(f"What earlier runs left in {run.storage.root}/scratch could not be deleted: {error}")
    scratch = run.host.container_named(SCRATCH_CONTAINER)
    if scratch:
        run.docker.remove(scratch.id, with_anonymous_volumes=True)
    records = [record for record in run.ledger.containers.values() if record.name not in run.blocked]
    unfinished = [record for record in records if record.pending or record.interlude or record.state == ABSENT]
    volumes = [volume for volume in run.ledger.volumes.values() if volume.removing]
    for record in unfinished:
        try:
            _recover_container(run, record)
        except Unavailable:
            raise
        except (LabError, OSError) as error:
            run.warn(f"An interrupted change of {record.name} could not be finished: {error}")
            left = run.ledger.containers.get(record.name)
            if left and (left.pending or left.interlude or left.state == ABSENT):
                run.blocked[record.name] = run.warnings[-1]
    for volume in volumes:
        try:
            remove_volume(run, volume)
        except Unavailable:
            raise
        except LabError as error:
            run.warn(f"An interrupted removal of the volume {volume.name} was given up: {error}")
    if scratch or unfinished or volumes:
        run.repaired = True
        run.observe()


def foresee_recovery(run: Run) -> None:
    """For check mode: put the records as recovery would leave them."""
    containers, volumes = run.ledger.containers, run.ledger.volumes
    for name, record in list(containers.items()):
        run.repaired |= bool(record.pending or record.interlude or record.state == ABSENT)
        new = _worth_finishing(run, record, record.pending) if record.pending else None
        doomed = handover.successor(run, record, record.pending) if record.pending and not new else None
        for docker_id in record.docker_ids if record.state == ABSENT else [doomed.id] if doomed else []:
            run.host.containers.pop(docker_id, None)
        if record.pending and new:
            containers[name] = handover.committed(record, record.pending, new.id, has_source=True)
        elif record.state == ABSENT or not record.current:
            del containers[name]
        else:
            containers[name] = replace(record, pending=None, interlude=None)
    for name in [name for name, volume in volumes.items() if volume.removing]:
        run.repaired = True
        del volumes[name]


def _recover_container(run: Run, record: ContainerRecord) -> None:
    if record.state == ABSENT:
        remove(run, record)
    elif record.pending:
        _recover_version(run, record, record.pending)
    elif record.interlude:
        end_interlude(run, record, record.interlude)


def _recover_version(run: Run, record: ContainerRecord, intent: Intent) -> None:
    new, source = _worth_finishing(run, record, intent), run.docker.find(intent.source)
    if not new:
        if source and _was_emptied(run, record, intent, source):
            # The container that had the files was removed by hand. Starting the empty one would hide that.
            handover.retire(run, source)
            run.store.save_container(replace(record, current=record.version, pending=None, docker_id=""))
            return
        run.warn(f"An interrupted change of {record.name} was undone. {handover.undo(run, record, intent)}".strip())
        return
    if source:
        bring_to(run, source.id, STOPPED)
    if new.restarting:  # Docker calls that running. Start it afresh, to see whether it stays up.
        bring_to(run, new.id, STOPPED)
    try:
        handover.launch(run, record, intent, new)
    except Unavailable:
        raise
    except LabError as error:
        if source and not (source.label and source.retired):
            if intent.disk != HANDOVER:  # A version with a disk of its own may have been worked in since.
                handover.set_aside(run, run.docker.get(new.id))
            run.warn(f"An interrupted change of {record.name} failed: {error} {handover.undo(run, record, intent)}")
            return
        run.warn(f"{record.name} has all its files, but does not start: {error}")
    handover.commit(run, record, intent, new)
    run.warn(f"An interrupted change of {record.name} was finished.")


def _worth_finishing(run: Run, record: ContainerRecord, intent: Intent) -> DockerContainer | None:
    """The new version, if it has the user's files or may have been worked in."""
    new, source = handover.successor(run, record, intent), run.docker.find(intent.source)
    if not new:
        return None
    if intent.disk == HANDOVER:
        return new if handover.has_the_disk(run, new, source, intent) else None
    source_is_done = bool(intent.source) and (not source or bool(source.label and source.retired))
    return new if new.ever_started or source_is_done else None


def _was_emptied(run: Run, record: ContainerRecord, intent: Intent, source: DockerContainer) -> bool:
    if intent.disk != HANDOVER or handover.successor(run, record, intent):
        return False
    layer = run.layer(source)
    return layer.inode != intent.inode and not holds_data(layer.upper)
