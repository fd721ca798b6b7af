"""Where a sandbox keeps things, and what its parts are called.

The user's directory gets only the Ansible files. Disks, keys and sockets live under STATE, so that the user's directory
can be on any file system and have any name.
"""

from __future__ import annotations

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from tests.rig.cache import digest, locked
from tests.rig.shell import RigError, run, write

STATE = Path("/var/lib/gpulab-rigs")
NETWORK = "10.213"
# The same in every sandbox, so that it can be built into the test images.
DOWNLOADS_ADDRESS = f"{NETWORK}.255.1"
DOWNLOADS_URL = f"http://{DOWNLOADS_ADDRESS}"
MAX_HOSTS = 32


def state_of(directory: Path) -> Path:
    return STATE / digest(str(directory))


@dataclass(frozen=True)
class Sandbox:
    directory: Path
    number: int
    suite: str

    @classmethod
    def find(cls, directory: Path) -> Sandbox | None:
        record = state_of(directory) / "sandbox.json"
        if not record.exists():
            return None
        fields = json.loads(record.read_text())
        return cls(directory, fields["number"], fields["suite"])

    @classmethod
    def open(cls, directory: Path) -> Sandbox:
        sandbox = cls.find(directory)
        if sandbox is None:
            raise RigError(f"There is no sandbox at {directory}. Start one with: tests/sandbox/sandbox up {directory}")
        return sandbox

    @classmethod
    def create(cls, directory: Path, suite: str) -> Sandbox:
        with locked("sandbox-numbers"):
            taken = {json.loads(record.read_text())["number"] for record in STATE.glob("*/sandbox.json")}
            routes = run("ip", "-4", "route", "show", "table", "all")
            free = [number for number in range(1, 255) if number not in taken and f"{NETWORK}.{number}." not in routes]
            if not free:
                raise RigError(f"Every subnet of {NETWORK}.0.0/16 is in use. Take down a sandbox listed in {STATE}.")
            sandbox = cls(directory, free[0], suite)
            sandbox.state.mkdir(mode=0o700, parents=True, exist_ok=True)
            record = {"directory": str(directory), "number": sandbox.number, "suite": suite}
            write(sandbox.state / "sandbox.json", json.dumps(record))
        return sandbox

    def forget(self) -> None:
        with locked("sandbox-numbers"):
            (self.state / "sandbox.json").unlink()
        shutil.rmtree(self.state)

    @property
    def state(self) -> Path:
        return state_of(self.directory)

    @property
    def name(self) -> str:
        """Of the switch's network namespace, and of the machine's link to it."""
        return f"gpulab{self.number}"

    @property
    def ssh_key(self) -> Path:
        return self.state / "id_ed25519"

    @property
    def hosts(self) -> list[Host]:
        possible = (Host(self, number) for number in range(1, MAX_HOSTS + 1))
        return [host for host in possible if host.base.is_symlink()]

    def address(self, last: int) -> str:
        return f"{NETWORK}.{self.number}.{last}"

    def host(self, name: str) -> Host:
        for host in self.hosts:
            if host.name == name:
                return host
        raise RigError(f"{self.directory} has no host {name}. It has {', '.join(host.name for host in self.hosts)}.")


@dataclass(frozen=True)
class Host:
    sandbox: Sandbox
    number: int

    @property
    def name(self) -> str:
        return f"lab{self.number}"

    @property
    def unique_name(self) -> str:
        """Of its network namespace and control groups."""
        return f"{self.sandbox.name}-{self.name}"

    @property
    def address(self) -> str:
        return self.sandbox.address(10 + self.number)

    @property
    def state(self) -> Path:
        return self.sandbox.state / self.name

    @property
    def base(self) -> Path:
        """A link to the cached root under the host's overlay. Made last, so it marks a complete disk."""
        return self.state / "base"

    @property
    def upper(self) -> Path:
        return self.state / "upper"
