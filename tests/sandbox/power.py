"""Starting, entering and stopping a host."""

from __future__ import annotations

import signal
import subprocess
import sys
from collections.abc import Sequence

from tests.rig.shell import SYSTEM_PATH, RigError, run, wait_until

from . import cgroups, network
from .layout import DOWNLOADS_URL, Host
from .supervisor import init_of, supervisor_of

BOOT_SECONDS = 300
HALT = signal.SIGRTMIN + 3

# Loop devices belong to the machine's kernel and would outlive the host. One that is mounted goes with its last user.
RELEASE_LOOP_DEVICES = """
losetup --list --noheadings --output BACK-FILE | sort -u | while read -r file; do
    [ -f "$file" ] && losetup --list --noheadings --output NAME --associated "$file" | xargs -r losetup --detach
done
"""


def inside(host: Host, command: Sequence[str]) -> list[str]:
    """The command line that runs `command` as root on the host."""
    pid = init_of(host).pid
    if pid is None:
        raise RigError(f"{host.name} is stopped. Run: tests/sandbox/sandbox start {host.sandbox.directory} {host.name}")
    enter = ["nsenter", f"--target={pid}", "--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--root", "--wd"]
    return [*enter, "/usr/bin/env", "-i", f"PATH={SYSTEM_PATH}", "HOME=/root", "USER=root", "LANG=C.UTF-8", *command]


def start(host: Host) -> None:
    if supervisor_of(host).pid is None:
        command = [sys.executable, "-m", "tests.sandbox.supervisor", str(host.sandbox.directory), host.name]
        supervisor_of(host).spawn(command, host.state / "console.log")


def wait_until_booted(host: Host) -> None:
    probe = f"systemctl is-system-running --wait; systemctl is-active ssh && curl -fsI {DOWNLOADS_URL}/"

    def booted() -> bool:
        if init_of(host).pid is None:
            return False
        command = inside(host, ["timeout", str(BOOT_SECONDS), "sh", "-c", probe])
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 0

    if not wait_until(lambda: supervisor_of(host).pid is None or booted(), BOOT_SECONDS) or not init_of(host).pid:
        console = (host.state / "console.log").read_text(errors="replace")
        raise RigError(f"{host.name} did not boot. Its console ends with:\n{console[-4000:]}")


def stop(host: Host, *, orderly: bool) -> None:
    """Shut the host down, or cut its power."""
    init, supervisor = init_of(host), supervisor_of(host)
    if init.pid is not None:
        run(*inside(host, ["timeout", "60", "sh", "-c", RELEASE_LOOP_DEVICES]), check=False)
    if orderly:
        init.send(HALT)
        supervisor.wait(BOOT_SECONDS)

    def ended() -> bool:
        init.send(signal.SIGKILL)
        cgroups.thaw(host)
        return supervisor.pid is None and init.pid is None

    if not wait_until(ended, BOOT_SECONDS):
        raise RigError(f"{host.name} does not stop. Its supervisor is process {supervisor.pid}.")
    network.unplug(host)
    cgroups.remove(host)
