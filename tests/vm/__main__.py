"""Test hosts with a kernel of their own, in QEMU: for project quotas, cgroup v2 and reboots. See tests/vm/README.md."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from pathlib import Path

from tests.rig.shell import SYSTEM_PATH, RigError
from tests.sandbox.layout import MAX_HOSTS

from . import lifecycle, power
from .root import SUITES


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tests/vm/vm", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, summary: str, *, on_host: bool = False) -> argparse.ArgumentParser:
        sub = actions.add_parser(name, help=summary, description=summary)
        sub.add_argument("directory", metavar="DIR", type=lambda text: Path(text).resolve())
        if on_host:
            sub.add_argument("host", metavar="HOST")
        return sub

    up = action("up", "start the guests that are missing or stopped, and write DIR/ansible.cfg and DIR/inventory.yml")
    up.add_argument("--hosts", metavar="N", type=int, default=1, help="have at least lab1..labN (default: 1)")
    up.add_argument("--topology", metavar="FILE", type=Path, help="`nvidia-smi topo -m` output (default: a DGX-1)")
    up.add_argument("--bare", action="store_true", help="leave the guests unprovisioned")
    up.add_argument("--suite", choices=SUITES, help=f"the Debian release (default: {lifecycle.DEFAULT_SUITE})")
    up.add_argument("--sriov", action="store_true", help="give a new rig's guests two SR-IOV network cards")
    action("exec", "run a command as root on a guest", on_host=True).add_argument("command", nargs=argparse.REMAINDER)
    stop = action("stop", "shut a guest down and keep its disks", on_host=True)
    stop.add_argument("--kill", action="store_true", help="cut its power")
    action("start", "boot a stopped guest", on_host=True)
    action("reboot", "shut a guest down, and wait until it has booted again", on_host=True)
    action("sync", "refresh the guests' copy of the collection from the checkout")
    action("down", "remove the guests and their disks")
    return parser


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if os.geteuid() != 0:
        raise RigError("The VM rig makes namespaces and mounts, which needs root. Run it with sudo.")
    os.umask(0o022)
    os.environ["PATH"] = f"{os.environ.get('PATH', '')}:{SYSTEM_PATH}"

    if options.action == "up":
        if not 1 <= options.hosts <= MAX_HOSTS:
            parser.error(f"--hosts must be from 1 to {MAX_HOSTS}")
        lifecycle.up(
            options.directory,
            hosts=options.hosts,
            topology=options.topology,
            bare=options.bare,
            suite=options.suite,
            with_sriov=options.sriov,
        )
    elif options.action == "down":
        lifecycle.down(options.directory)
    elif options.action == "sync":
        lifecycle.sync(lifecycle.existing(options.directory))
    elif options.action == "exec":
        if not options.command:
            parser.error("exec needs a command")
        command = power.inside(lifecycle.existing(options.directory).host(options.host), options.command)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execvp(command[0], command)
    else:
        host = lifecycle.existing(options.directory).host(options.host)
        if options.action in ("stop", "reboot"):
            power.stop(host, orderly=not getattr(options, "kill", False))
        if options.action in ("start", "reboot"):
            lifecycle.start(host)


if __name__ == "__main__":
    try:
        main()
    except (RigError, OSError) as error:
        sys.exit(f"vm: {error}")
