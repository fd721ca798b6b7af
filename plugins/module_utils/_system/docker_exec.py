"""Running a command in a container."""

from __future__ import annotations

import os
import signal
import socket
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._model.host import DockerContainer
from .docker_engine import Docker

MAX_OUTPUT = 1 << 20


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    chdir: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    user: str = ""
    stdin: bytes | None = None
    timeout: float | None = None


@dataclass
class Output:
    """The end of a stream, since that is where a failure is told."""

    data: bytearray = field(default_factory=bytearray)
    size: int = 0

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self.data += chunk
        del self.data[:-MAX_OUTPUT]

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


@dataclass(frozen=True)
class Outcome:
    rc: int
    stdout: Output
    stderr: Output
    timed_out: bool


def execute(docker: Docker, container: DockerContainer, command: Command) -> Outcome:
    api = docker.api
    stdout, stderr, expired = Output(), Output(), threading.Event()
    with docker.calling(f"run {command.argv[0]} in {container.name}"):
        run = api.exec_create(
            container.id,
            list(command.argv),
            stdin=command.stdin is not None,
            user=command.user,
            environment=command.env,
            workdir=command.chdir,
        )["Id"]
        stream = api.exec_start(run, socket=True)
        connection = stream._sock
        connection.settimeout(None)

        def expire() -> None:
            expired.set()
            while not (state := api.exec_inspect(run))["Pid"] and state["ExitCode"] is None:
                time.sleep(0.05)
            _kill_family(state["Pid"], container.id)

        timer = threading.Timer(command.timeout or 0, expire)
        timer.daemon = True
        if command.timeout:
            timer.start()
        if command.stdin is not None:
            threading.Thread(target=_feed, args=(connection, command.stdin), daemon=True).start()
        # The reader that parsed the HTTP headers may already hold the first output.
        _demultiplex(stream._response.raw._fp.fp, {1: stdout, 2: stderr})
        while (state := api.exec_inspect(run))["Running"] or state["ExitCode"] is None:
            time.sleep(0.02)
        timer.cancel()
        connection.close()
    return Outcome(state["ExitCode"], stdout, stderr, expired.is_set())


def _feed(connection: socket.socket, data: bytes) -> None:
    with suppress(OSError):  # The command may end without reading it all.
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)


def _demultiplex(reader: Any, outputs: dict[int, Output]) -> None:
    with suppress(ConnectionResetError):
        while len(header := reader.read(8)) == 8:
            channel, length = struct.unpack(">BxxxL", header)
            outputs.get(channel, outputs[2]).add(reader.read(length))


def _kill_family(leader: int, docker_id: str) -> None:
    """Docker cannot end an exec. Freeze its session and its descendants until no more appear, then kill them."""
    family: set[int] = set()
    while True:
        found = {
            pid
            for pid, parent, session in _processes_in(docker_id)
            if leader in (pid, session) or parent in family or session in family
        } - family
        if not found:
            break
        family |= found
        _signal(found, signal.SIGSTOP)
    _signal(family, signal.SIGKILL)


def _processes_in(docker_id: str) -> list[tuple[int, int, int]]:
    processes = []
    for directory in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if docker_id.encode() in (directory / "cgroup").read_bytes():
                status = (directory / "stat").read_bytes().rpartition(b")")[2].split()
                processes.append((int(directory.name), int(status[1]), int(status[3])))
    return processes


def _signal(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
