"""Test hosts with systemd, SSH and stand-in GPUs, at native speed. See docs/testing.md."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from pathlib import Path

from tests.rig.packages import SUITES
from tests.rig.shell import SYSTEM_PATH, RigError

from . import lifecycle, power
from .layout import MAX_HOSTS, Sandbox, state_of


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tests/sandbox/sandbox", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, summary: str, *, on_host: bool = False) -> argparse.ArgumentParser:
        sub = actions.add_parser(name, help=summary, description=summary)
        sub.add_argument("directory", metavar="DIR", type=lambda text: Path(text).resolve())
        if on_host:
            sub.add_argument("host", metavar="HOST")
        return sub

    up = action("up", "start the hosts that are missing or stopped, and write DIR/ansible.cfg and DIR/inventory.yml")
    up.add_argument("--hosts", metavar="N", type=int, default=1, help="have at least lab1..labN (default: 1)")
    up.add_argument("--topology", metavar="FILE", type=Path, help="`nvidia-smi topo -m` output (default: a DGX-1)")
    up.add_argument("--bare", action="store_true", help="leave the hosts unprovisioned")
    up.add_argument("--suite", choices=SUITES, help=f"the Debian release (default: {lifecycle.DEFAULT_SUITE})")
    action("exec", "run a command as root on a host", on_host=True).add_argument("command", nargs=argparse.REMAINDER)
    stop = action("stop", "shut a host down and keep its disk", on_host=True)
    stop.add_argument("--kill", action="store_true", help="end its processes without a shutdown")
    action("start", "boot a stopped host", on_host=True)
    action("down", "remove the hosts and their disks")
    return parser


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if os.geteuid() != 0:
        raise RigError("The sandbox makes namespaces and mounts, which needs root. Run it with sudo.")
    os.umask(0o022)
    os.environ["PATH"] = f"{os.environ.get('PATH', '')}:{SYSTEM_PATH}"
    if (state_of(options.directory) / "is-vm").exists():
        raise RigError(f"{options.directory} is a VM. Use tests/vm/vm for it, or choose another directory.")

    if options.action == "up":
        if not 1 <= options.hosts <= MAX_HOSTS:
            parser.error(f"--hosts must be from 1 to {MAX_HOSTS}")
        lifecycle.up(
            options.directory, hosts=options.hosts, topology=options.topology, bare=options.bare, suite=options.suite
        )
    elif options.action == "down":
        lifecycle.down(options.directory)
    elif options.action == "start":
        lifecycle.start(Sandbox.open(options.directory).host(options.host))
    elif options.action == "stop":
        lifecycle.stop(Sandbox.open(options.directory).host(options.host), orderly=not options.kill)
    elif not options.command:
        parser.error("exec needs a command")
    else:
        command = power.inside(Sandbox.open(options.directory).host(options.host), options.command)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execvp(command[0], command)


if __name__ == "__main__":
    try:
        main()
    except (RigError, OSError) as error:
        sys.exit(f"sandbox: {error}")
