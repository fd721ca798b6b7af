"""Commands in a container. They take no lock, so a long one holds nobody up."""

from __future__ import annotations

from dataclasses import replace

from .._model.errors import LabError
from .._model.spec import STARTED
from .._system.docker_exec import Command, Outcome, execute
from .run import Run


def run_command(run: Run, name: str, command: Command) -> Outcome:
    container = run.container_of(run.existing(name))
    if container.state != STARTED:
        raise LabError(f"{name} is {container.state}, so nothing can run in it. Apply it with state: started first.")
    return execute(run.docker, container, command)


def path_exists(run: Run, name: str, command: Command, path: str) -> bool:
    """As the command would see it."""
    test = replace(command, argv=("/bin/sh", "-c", 'test -e "$0"', path), stdin=None, timeout=60)
    return run_command(run, name, test).rc == 0
