"""Which start of which container a VF was last lent to. One file for each VF, so nothing grows."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from . import layout, sysfs

DIRECTORY = "/run/gpulab-rdma"


class Lease(NamedTuple):
    docker_id: str
    pid: int
    started: str  # Tells the process from a later one with its ID.
    namespace: int  # The inode of its network namespace.

    @classmethod
    def of(cls, docker_id: str, pid: int) -> Lease:
        return cls(docker_id, pid, _start_time(pid), os.stat(f"/proc/{pid}/ns/net").st_ino)

    @property
    def is_live(self) -> bool:
        return bool(self.started) and _start_time(self.pid) == self.started


@contextmanager
def locked(pci_address: str) -> Iterator[None]:
    """Whoever renames or moves the VF, or changes its lease, holds this."""
    os.makedirs(DIRECTORY, 0o700, exist_ok=True)
    with open(f"{DIRECTORY}/{pci_address}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def read(pci_address: str) -> Lease | None:
    document = layout.read(_path(pci_address))
    return Lease(**document) if document else None


def write(pci_address: str, lease: Lease) -> None:
    with open(f"{_path(pci_address)}.new", "wb") as stream:
        stream.write(json.dumps({"format": layout.FORMAT, **lease._asdict()}).encode())
    os.replace(stream.name, _path(pci_address))


def end(pci_address: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_path(pci_address))


def _path(pci_address: str) -> str:
    return f"{DIRECTORY}/{pci_address}.json"


def _start_time(pid: int) -> str:
    """Empty if the process has ended."""
    fields = sysfs.read(f"/proc/{pid}/stat").rpartition(")")[2].split()
    return fields[19] if fields and fields[0] not in "ZX" else ""
