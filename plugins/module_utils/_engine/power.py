"""Starting, freezing and stopping a Docker container."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from .._model.errors import LabError
from .._model.host import DockerContainer
from .._model.records import ContainerRecord, Interlude
from .._model.spec import PAUSED, STARTED, STOPPED
from .._system.fabric import grant
from .._system.layers import is_mounted
from .._system.leftovers import scrub
from .disks import room_to_start
from .run import Run

# Seconds that a container must stay up to count as started. Its user is already back during them.
_PROBATION, _IDLE_PROBATION = 1.0, 0.1
_UNMOUNT_PATIENCE = 30


def bring_to(run: Run, docker_id: str, state: str) -> None:
    container = run.docker.get(docker_id)
    if container.state == state:
        return
    if container.state == PAUSED:
        run.docker.do("unpause", container)
    if state == STOPPED:
        run.docker.do("stop", container)
        return
    if not container.live:
        _start(run, container)
    if state == PAUSED:
        run.docker.do("pause", container)


def take_disk(run: Run, docker_id: str) -> None:
    """Stop a container, and wait until nothing has its disk mounted."""
    bring_to(run, docker_id, STOPPED)
    container = run.docker.get(docker_id)
    deadline = time.monotonic() + _UNMOUNT_PATIENCE
    while is_mounted(run.layer(container)):
        if time.monotonic() > deadline:
            raise LabError(
                f"The disk of {container.name} is still in use, as by a docker cp. Run again when that ends."
            )
        time.sleep(0.01)


@contextmanager
def frozen(run: Run, record: ContainerRecord) -> Iterator[None]:
    """Nothing writes to the container's disk during this. If the run is killed, the next one thaws it."""
    if run.container_of(record).state != STARTED:
        yield
        return
    run.store.save_container(replace(record, interlude=Interlude(STARTED)))
    try:
        bring_to(run, record.docker_id, PAUSED)
        yield
    finally:
        bring_to(run, record.docker_id, STARTED)
        run.store.save_container(record)


def _start(run: Run, container: DockerContainer) -> None:
    reachable = container.label and run.engine.has_layers
    if reachable:
        scrub(run.layer(container).upper)
    if container.label and container.label.intent.target.vfs:
        grant(container.id, container.label.name, container.label.intent.target.vfs)
    with room_to_start(run, container) if reachable else nullcontext():
        run.docker.do("start", container)
    if not container.label:
        return
    spec = container.label.intent.target.spec
    time.sleep(_PROBATION if spec.command else _IDLE_PROBATION)
    now = run.docker.get(container.id)
    # On a busy host, Docker learns of an exit well after the kernel does.
    if now.live and not now.restarting and not now.restart_count and os.path.exists(f"/proc/{now.pid}"):
        return
    output = run.docker.last_output(now, spec.secret_env)
    run.docker.do("stop", now)
    raise LabError(
        f"{container.name} ended as soon as it started{f', saying: {output}' if output else ''}. "
        "Its command must keep running; with no command, a container just stays up."
    )
