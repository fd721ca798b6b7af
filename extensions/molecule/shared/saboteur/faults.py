"""What can be done to a module's run from outside. Each fault is undone once the module has ended."""

import os
import signal
import subprocess
import time
from contextlib import suppress

from proxies import DOCKER, ETCD, Dropped, connect

UNITS = {DOCKER: ["docker.service", "docker.socket"], ETCD: ["gpulab-etcd.service"]}
FILLER = "/var/lib/docker-xfs/filler"


def kill(module, service, afterwards):
    os.killpg(module, signal.SIGKILL)
    raise Dropped


def drop(module, service, afterwards):
    raise Dropped


def stop(module, service, afterwards):
    afterwards.callback(_start, service)
    _systemctl("stop", *UNITS[service])


def hang(module, service, afterwards):
    daemon = int(_systemctl("show", "--value", "--property=MainPID", UNITS[service][0]))
    assert daemon > 1
    afterwards.callback(os.kill, daemon, signal.SIGCONT)
    os.kill(daemon, signal.SIGSTOP)


def fill(module, service, afterwards):
    """Take every block of the file system that Docker's root is on."""
    afterwards.callback(os.unlink, FILLER)
    with open(FILLER, "wb") as filler:
        for power in range(40, 11, -1):
            space = os.statvfs(FILLER)
            while space.f_bavail * space.f_frsize >= 1 << power:
                try:
                    os.posix_fallocate(filler.fileno(), os.fstat(filler.fileno()).st_size, 1 << power)
                except OSError:
                    break
                space = os.statvfs(FILLER)


FAULTS = {fault.__name__: fault for fault in (kill, drop, stop, hang, fill)}


def _start(service):
    _systemctl("reset-failed")  # Or systemd would refuse so many starts.
    _systemctl("start", *UNITS[service])
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(OSError):
            connection = connect(service)
            connection.request("GET", "/_ping" if service == DOCKER else "/health")
            if connection.getresponse().status == 200:
                return
        time.sleep(0.1)
    raise TimeoutError(f"{service} did not come back")


def _systemctl(*arguments):
    return subprocess.run(["systemctl", *arguments], capture_output=True, text=True, check=True).stdout
