"""Running iproute2, and waiting."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .._model.errors import LabError

_ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C"}
_NAMED_NAMESPACES = "/var/run/netns"


def run(*argv: str, stdin: str = "", namespace: str = "") -> str:
    """`namespace` is the path of a network namespace to run in."""
    command = ("nsenter", f"--net={namespace}", *argv) if namespace else argv
    try:
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, env=_ENVIRONMENT, check=False)
    except FileNotFoundError as error:
        raise LabError(f"{command[0]} is not installed. Install iproute2, util-linux and kmod.") from error
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())
        said, separator, line = said.partition(" Command failed -:")
        what = f"ip {stdin.splitlines()[int(line) - 1]}" if line.isdigit() else " ".join(argv)
        raise LabError(f"`{what}` failed: {said}")
    return done.stdout.decode(errors="replace")


def ip(commands: Sequence[str], namespace: str = "") -> None:
    run("ip", "-batch", "-", stdin="".join(f"{command}\n" for command in commands), namespace=namespace)


def links(*selection: str, namespace: str = "") -> list[dict[str, Any]]:
    return list(json.loads(run("ip", "-json", "link", "show", *selection, namespace=namespace)))


@contextmanager
def named_namespace(pid: int) -> Iterator[str]:
    """The rdma tool takes a namespace only by name."""
    name = f"gpulab-{os.getpid()}-{time.monotonic_ns()}"
    os.makedirs(_NAMED_NAMESPACES, exist_ok=True)
    os.symlink(f"/proc/{pid}/ns/net", f"{_NAMED_NAMESPACES}/{name}")
    try:
        yield name
    finally:
        os.unlink(f"{_NAMED_NAMESPACES}/{name}")


def wait_until(condition: Callable[[], object], seconds: float, pause: float = 0.05) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True
