"""One run at a time on a host. The kernel drops the lock when its process dies."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .._model.errors import LabError

_PATH = "/run/gpulab.lock"


class Busy(LabError):
    """Another run has the host."""


@contextmanager
def host_lock(patience: float = 3600) -> Iterator[None]:
    try:
        descriptor = os.open(_PATH, os.O_RDWR | os.O_CREAT, 0o600)
    except PermissionError as error:
        raise LabError("This needs root on the host. Run the task with become: true.") from error
    try:
        deadline = time.monotonic() + patience
        while not _take(descriptor):
            if time.monotonic() >= deadline:
                holder = os.pread(descriptor, 20, 0).decode().strip()
                raise Busy(f"Another run (process {holder}) is still working on this host. Try again when it ends.")
            time.sleep(0.05)
        os.pwrite(descriptor, f"{os.getpid():<20}".encode(), 0)
        yield
    finally:
        os.close(descriptor)


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
