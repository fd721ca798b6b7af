"""Applying one step to a container."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace

from .._model.errors import LabError, Unavailable
from .._model.mounts import LOGIN_DIRECTORY
from .._model.records import ContainerRecord
from .._model.spec import ABSENT, STARTED, STOPPED
from .._plan.steps import ContainerStep
from .._system import progress
from .._system.docker_config import RESTART_POLICY, limits
from .._system.docker_exec import Command, execute
from .._system.logins import Login
from .disks import is_enrolled, limit_disk
from .handover import make_version
from .power import bring_to, frozen
from .run import Run

_INSTALL_PATIENCE = 900


def apply_container(run: Run, step: ContainerStep) -> None:
    progress.report(f"{step.name}: {', '.join(step.changes)}")
    if not step.after:
        remove(run, run.ledger.containers[step.name])
        return
    if step.intent:
        record = make_version(run, step, step.intent)
    else:
        record = _update(run, step, run.ledger.containers[step.name], step.after)
    record = _prune_kept(run, record)
    if record.spec.login and record.state == STARTED and (step.intent or step.restarts or not record.sshd_ready):
        set_up_sshd(run, record)


def remove(run: Run, record: ContainerRecord) -> None:
    """The record says so first. A run that is killed then leaves a removal to finish, and not a lost disk."""
    record = run.store.save_container(replace(record, state=ABSENT))
    if run.docker.find(record.docker_id):
        bring_to(run, record.docker_id, STOPPED)
    for docker_id in record.docker_ids:
        run.docker.remove(docker_id)
    run.storage.discard(run.storage.snapshots_home(record.uid))
    Login(record.uid).remove()
    run.store.delete_container(record.name)


def _update(run: Run, step: ContainerStep, before: ContainerRecord, planned: ContainerRecord) -> ContainerRecord:
    """Cards are claimed before a start and released after a stop."""
    container = run.container_of(before)
    after = replace(before, state=planned.state, current=planned.current)
    spec = after.spec
    if container.name != after.docker_name:
        run.docker.rename(container, after.docker_name)
    unsaved = run.host.containers.get(container.id, container).unsaved  # Any update makes Docker save it.
    if (container.cpus, container.memory) != (spec.cpus, spec.memory) or container.retired or unsaved:
        run.docker.update(container, {**limits(spec, run.engine, container), "RestartPolicy": RESTART_POLICY})
    if spec.disk_size or before.spec.disk_size:
        with nullcontext() if is_enrolled(run, container) else frozen(run, before):
            limit_disk(run, container, spec.disk_size)
    if spec.login:
        Login(after.uid).write(spec.ssh_keys, container.env, before.events + 1)

    if after.state != STOPPED and before.state == STOPPED:
        run.store.save_container(after)
    try:
        if step.restarts:
            bring_to(run, container.id, STOPPED)
        bring_to(run, container.id, after.state)
    except Unavailable:
        raise
    except LabError as error:
        run.store.save_container(replace(after, state=before.state))
        raise LabError(f"{after.name} could not be {after.state}: {error}") from error
    return run.store.save_container(after, "updated", step.changes)


def _prune_kept(run: Run, record: ContainerRecord) -> ContainerRecord:
    surplus = record.surplus
    for kept in surplus:
        run.docker.remove(kept.docker_id)
    return run.store.save_container(replace(record, kept=record.kept[len(surplus) :])) if surplus else record


def set_up_sshd(run: Run, record: ContainerRecord) -> None:
    progress.report(f"{record.name}: setting up sshd")
    command = Command(("/bin/sh", f"{LOGIN_DIRECTORY}/set-up"), chdir="/", user="0", timeout=_INSTALL_PATIENCE)
    outcome = execute(run.docker, run.container_of(record), command)
    if record.sshd_ready != (not outcome.rc):
        run.store.save_container(replace(record, sshd_ready=not outcome.rc))
    if outcome.rc:
        said = " ".join((outcome.stderr.text or outcome.stdout.text).split())[-600:]
        raise LabError(
            f"{record.name} runs, but has no SSH login: {'it took too long' if outcome.timed_out else said}. "
            "Install sshd in it, or use an image that has one, and run again."
        )
