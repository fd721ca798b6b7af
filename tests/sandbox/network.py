"""A sandbox's network: a bridge in a namespace of its own, joined to the machine and to each host by a veth pair.

That namespace is the hosts' gateway and serves their downloads. It has no route further, so the outside is unreachable
at once and the machine's firewall is never involved.
"""

from __future__ import annotations

import sys
from pathlib import Path

from tests.rig.process import PidFile
from tests.rig.shell import run

from .layout import DOWNLOADS_ADDRESS, Host, Sandbox

MACHINE, GATEWAY = 1, 254


def namespace_path(name: str) -> Path:
    return Path("/run/netns") / name


def _ip(namespace: str, *commands: str) -> None:
    for command in commands:
        run("ip", "-netns", namespace, *command.split())


def _server(sandbox: Sandbox) -> PidFile:
    return PidFile(sandbox.state / "downloads.pid")


def start_switch(sandbox: Sandbox) -> None:
    name = sandbox.name
    if not namespace_path(name).exists() or f" {sandbox.address(MACHINE)}/" not in run("ip", "-4", "address"):
        remove_switch(sandbox)
        run("ip", "netns", "add", name)
        run("ip", "link", "add", name, "type", "veth", "peer", "name", "machine", "netns", name)
        _ip(
            name,
            "link set lo up",
            f"address add {DOWNLOADS_ADDRESS}/32 dev lo",
            # Without an address of its own, a bridge changes it as hosts come and go.
            "link add switch address 02:00:00:00:00:fe type bridge",
            f"address add {sandbox.address(GATEWAY)}/24 dev switch",
            "link set switch up",
            "link set machine master switch up",
        )
        # A router answers "unreachable" where a plain host would leave the sender waiting.
        run("ip", "netns", "exec", name, "sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
        run("ip", "link", "set", name, "up")
        run("ip", "address", "add", f"{sandbox.address(MACHINE)}/24", "dev", name)
    if _server(sandbox).pid is None:
        serve = [
            "-m",
            "http.server",
            "--bind",
            DOWNLOADS_ADDRESS,
            "--directory",
            str(sandbox.state / "downloads"),
            "80",
        ]
        enter = ["nsenter", f"--net={namespace_path(name)}"]
        _server(sandbox).spawn([*enter, sys.executable, *serve], sandbox.state / "downloads.log")


def remove_switch(sandbox: Sandbox) -> None:
    _server(sandbox).kill()
    run("ip", "link", "delete", sandbox.name, check=False)
    run("ip", "netns", "delete", sandbox.name, check=False)


def plug(host: Host) -> None:
    """Give the host a new network namespace, as empty as a server's after a boot."""
    unplug(host)
    run("ip", "netns", "add", host.unique_name)
    hardware_address = f"02:00:00:00:01:{host.number:02x}"
    _ip(
        host.sandbox.name,
        f"link add {host.name} type veth peer name eth0 address {hardware_address} netns {host.unique_name}",
        f"link set {host.name} master switch up",
    )
    _ip(
        host.unique_name,
        "link set lo up",
        f"address add {host.address}/24 dev eth0",
        "link set eth0 up",
        f"route add default via {host.sandbox.address(GATEWAY)}",
    )


def unplug(host: Host) -> None:
    run("ip", "-netns", host.sandbox.name, "link", "delete", host.name, check=False)
    run("ip", "netns", "delete", host.unique_name, check=False)
