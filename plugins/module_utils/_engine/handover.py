"""Making a container's next version, and handing it the disk.

The intent is recorded first, with the inode of the user's files. From then on a run that is killed can be finished or
undone by looking at which container has that inode, and that one is never removed.
"""

from __future__ import annotations

import uuid
from dataclasses import replace
from pathlib import Path

from .._model.errors import LabError, Unavailable
from .._model.host import DockerContainer
from .._model.records import BLANK, COPY, HANDOVER, ContainerRecord, Intent, Kept, Label, docker_name
from .._model.spec import STOPPED
from .._plan.steps import ContainerStep
from .._system.docker_config import container_config
from .._system.layers import exchange
from .._system.leftovers import scrub
from .._system.logins import Login
from .._system.mirror import Mirror, sync_file_system
from .._system.quotas import allow_renames_into
from .._system.trees import holds_data
from .disks import limit_disk
from .power import bring_to, take_disk
from .run import Run


def make_version(run: Run, step: ContainerStep, intent: Intent) -> ContainerRecord:
    uid = step.after.uid if step.after else ""  # One that comes from another host has one.
    record = run.ledger.containers.get(step.name) or ContainerRecord(step.name, uid or uuid.uuid4().hex)
    source = run.docker.get(intent.source) if intent.source else None
    if source and intent.disk == HANDOVER:
        intent = replace(intent, inode=run.layer(source).inode)
    record = run.store.save_container(replace(record, pending=intent))
    try:
        new = _create(run, record, intent, source, step)
        if intent.disk == COPY and step.entry.rollback:
            limit_disk(run, new, 0, fresh=True)  # Links join a project only by being made in it.
            Mirror(Path(step.entry.rollback.files_of), run.layer(new).upper).catch_up()
            sync_file_system(run.layer(new).upper)
        if source and intent.disk == HANDOVER:
            _hand_over(run, source, new, intent.keep)
        elif source:
            bring_to(run, source.id, STOPPED)
        launch(run, record, intent, new)
    except Unavailable:
        raise
    except (LabError, OSError) as error:
        raise LabError(f"{step.name} could not be changed: {error} {undo(run, record, intent)}".strip()) from error
    return commit(run, record, intent, new)


def successor(run: Run, record: ContainerRecord, intent: Intent) -> DockerContainer | None:
    """The container that an intent made, under its own name or one that an admin gave it."""
    candidates = [run.docker.find(docker_name(record.name, intent.target.number)), *run.host.containers.values()]
    for container in candidates:
        if container and container.label and container.label.uid == record.uid:
            found = run.docker.find(container.id) if container.label.number == intent.target.number else None
            if found and not found.set_aside:
                return found
    return None


def has_the_disk(run: Run, container: DockerContainer, other: DockerContainer | None, intent: Intent) -> bool:
    """Inode numbers change when Docker's root is moved. Then the disk is the one of the two that holds anything."""
    if run.layer(container).inode == intent.inode:
        return True
    if other and run.layer(other).inode == intent.inode:
        return False
    mine, theirs = holds_data(run.layer(container).upper), other and holds_data(run.layer(other).upper)
    if mine and theirs and other:
        raise LabError(
            f"A change was interrupted, and the files may be in {container.name} or in {other.name}. Neither was "
            "touched. Look at both with docker diff, remove the one that is not needed, and run again."
        )
    return mine


def launch(run: Run, record: ContainerRecord, intent: Intent, new: DockerContainer) -> None:
    spec = intent.target.spec
    limit_disk(run, new, spec.disk_size, fresh=intent.disk != HANDOVER)
    if spec.login:
        Login(record.uid).write(spec.ssh_keys, new.env, record.events + 1)
    if intent.state == STOPPED and intent.disk != BLANK and not new.live:
        scrub(run.layer(new).upper)
    bring_to(run, new.id, intent.state)


def commit(run: Run, record: ContainerRecord, intent: Intent, new: DockerContainer) -> ContainerRecord:
    source = run.docker.find(intent.source)
    if source:
        bring_to(run, source.id, STOPPED)
        if intent.keep:
            retire(run, source)
        elif intent.disk == HANDOVER and holds_data(run.layer(source).upper):
            set_aside(run, source)  # It was started by hand during the change.
        else:
            run.docker.remove(source.id)
    action = "changed" if record.current else "adopted" if intent.source else "created"
    return run.store.save_container(committed(record, intent, new.id, bool(source)), action, intent.changes)


def committed(record: ContainerRecord, intent: Intent, docker_id: str, has_source: bool) -> ContainerRecord:
    kept = record.kept
    if intent.keep and has_source and record.current:
        kept = (*(old for old in kept if old.docker_id != intent.source), Kept(record.current.number, intent.source))
    ready = record.sshd_ready and intent.disk == HANDOVER and record.version.image_id == intent.target.image_id
    return replace(
        record,
        state=intent.state,
        current=intent.target,
        docker_id=docker_id,
        kept=kept,
        pending=None,
        sshd_ready=ready,
    )


def retire(run: Run, container: DockerContainer) -> None:
    run.docker.update(container, {"RestartPolicy": {"Name": "no"}})


def set_aside(run: Run, container: DockerContainer) -> None:
    bring_to(run, container.id, STOPPED)
    retire(run, container)
    if not container.set_aside:
        run.docker.rename(container, container.name + container.aside_suffix)
        run.warn(f"{container.name} has files of its own, so it stays as {container.name}{container.aside_suffix}.")


def undo(run: Run, record: ContainerRecord, intent: Intent) -> str:
    """Put the previous version back, and say how that went."""
    new, source = successor(run, record, intent), run.docker.find(intent.source)
    if new and intent.disk == HANDOVER and has_the_disk(run, new, source, intent):
        if not source:
            commit(run, record, intent, new)
            return f"Its files are in {new.name}, since the previous version is gone."
        _swap(run, new, source)
    if new and new.ever_started and intent.disk == HANDOVER and not intent.keep and holds_data(run.layer(new).upper):
        set_aside(run, new)
    elif new:
        run.docker.remove(new.id)
    outcome = _resume(run, record, intent, source) if source else ""
    if record.current:
        run.store.save_container(replace(record, pending=None))
    else:
        Login(record.uid).remove()
        run.store.delete_container(record.name)
    return outcome


def _resume(run: Run, record: ContainerRecord, intent: Intent, source: DockerContainer) -> str:
    limit_disk(run, source, record.current.spec.disk_size if record.current else 0)
    if record.current and record.spec.login:
        Login(record.uid).write(record.spec.ssh_keys, source.env, record.events)
    try:
        bring_to(run, source.id, intent.source_state)
    except Unavailable:
        raise
    except LabError as error:
        return f"{source.name} has all its files, but does not start either: {error}"
    return f"{source.name} is back as it was, with all its files."


def _create(
    run: Run, record: ContainerRecord, intent: Intent, source: DockerContainer | None, step: ContainerStep
) -> DockerContainer:
    version = intent.target
    image = run.docker.image(version.image_id)
    if not image:
        raise LabError(
            f"its image {version.spec.image} ({version.image_id[:19]}) is gone from this host. Load it again."
        )
    login = Login(record.uid)
    if version.spec.login:
        login.prepare()
    # Volumes that the image or an earlier owner gave it hold files too.
    declared = record.current.spec.mounts if record.current else ()
    targets = {mount.target for mount in (*declared, *version.spec.mounts)}
    carried = [mount for mount in (source.volumes if source else step.carried) if mount.target not in targets]
    label = Label(record.name, record.uid, intent)
    host = run.host
    config = container_config(label, image, step.secrets, carried, login.directory, host.gpus, run.engine, host.fabric)
    return run.docker.create(docker_name(record.name, version.number), config)


def _hand_over(run: Run, source: DockerContainer, new: DockerContainer, keep: bool) -> None:
    """To keep the old version, the new one's disk is first made a copy. The swap then leaves that with the old one."""
    mirror = Mirror(run.layer(source).upper, run.layer(new).upper)
    if keep:
        mirror.copy_ahead()
    # Docker does not flush all that it knows the new container by, and a power cut must not orphan the user's files.
    sync_file_system(run.layer(new).upper)
    if keep:
        take_disk(run, source.id)
        mirror.catch_up()
        sync_file_system(run.layer(new).upper)
    _swap(run, source, new)


def _swap(run: Run, first: DockerContainer, second: DockerContainer) -> None:
    for container in (second, first):
        allow_renames_into(run.layer(container).upper.parent)
        take_disk(run, container.id)
    exchange(run.layer(first).upper, run.layer(second).upper)
