"""Runs one host under systemd-nspawn, boots it again when it reboots, and tidies up when it halts."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from tests.rig.process import PidFile, children
from tests.rig.shell import wait_until

from . import cgroups, network
from .layout import Host, Sandbox

REBOOT_STATUS = 133

# The mounts are made in a namespace that ends with the host, so none can be left on the machine.
# /var is a plain directory because Docker's overlay2 cannot work on top of an overlay.
LAUNCH = """
while read -r group; do echo $$ > "$group/cgroup.procs"; done < cgroups
mount -t overlay overlay -o "lowerdir=$PWD/base,upperdir=$PWD/upper,workdir=$PWD/work" root
mount --bind var root/var
exec systemd-nspawn --directory="$PWD/root" "$@"
"""


def supervisor_of(host: Host) -> PidFile:
    return PidFile(host.state / "supervisor.pid")


def init_of(host: Host) -> PidFile:
    return PidFile(host.state / "init.pid")


def _shared_directories(host: Host) -> list[str]:
    """Each link under shared/ names a directory of the machine that the host sees, read-only, at the link's path."""
    shared = host.sandbox.state / "shared"
    links = [Path(parent, name) for parent, names, _files in os.walk(shared) for name in names]
    return [f"--bind-ro={path}:/{path.relative_to(shared)}:norbind" for path in links if path.is_symlink()]


def _boot(host: Host) -> int:
    cgroups.create(host)
    network.plug(host)
    options = [
        f"--machine={host.unique_name}",
        f"--hostname={host.name}",
        f"--network-namespace-path={network.namespace_path(host.unique_name)}",
        *"--register=no --keep-unit --capability=all --console=read-only --settings=no".split(),
        *"--resolv-conf=off --timezone=off --link-journal=no --kill-signal=SIGRTMIN+3".split(),
        "--system-call-filter=add_key keyctl bpf",
        *_shared_directories(host),
    ]
    environment = {**os.environ, "SYSTEMD_NSPAWN_USE_CGNS": "1", "SYSTEMD_NSPAWN_API_VFS_WRITABLE": "1"}
    command = ["unshare", "--mount", "sh", "-ec", LAUNCH, "launch", *options, "/usr/local/sbin/sandbox-init"]
    nspawn = subprocess.Popen(command, cwd=host.state, env=environment)

    def found_init() -> bool:
        for pid in children(nspawn.pid):
            try:
                if Path(f"/proc/{pid}/comm").read_text() == "systemd\n":
                    init_of(host).record(pid)
                    return True
            except OSError:
                continue
        return nspawn.poll() is not None

    if not wait_until(found_init, 300):
        nspawn.kill()
    return nspawn.wait()


def main(directory: str, name: str) -> None:
    host = Sandbox.open(Path(directory)).host(name)
    try:
        while _boot(host) == REBOOT_STATUS:
            pass
    finally:
        network.unplug(host)
        cgroups.remove(host)


if __name__ == "__main__":
    main(*sys.argv[1:])
