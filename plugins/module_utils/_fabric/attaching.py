"""Moving VFs into a container that is about to start, and making them ready for its first instruction."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from .._model.errors import LabError
from . import homing, leases, sysfs, tools, verbs
from .layout import Vf
from .leases import Lease

_FIRST_TABLE = 100
_CARRIER_PATIENCE = 60
# Each answers for, asks with and announces its own address only.
# A reply may come in on another VF than its request left by.
_SYSCTLS = {"arp_ignore": 1, "arp_announce": 2, "arp_notify": 1, "rp_filter": 2}


def interface_name(position: int) -> str:
    """Not ethN: from Docker 28, eth0 is added after the hooks have run."""
    return f"rdma{position}"


def attach(vfs: Sequence[Vf], docker_id: str, pid: int, root: str) -> None:
    """All of them or none. `root` is the container's root directory, as the host reaches it."""
    lease, namespace = Lease.of(docker_id, pid), f"/proc/{pid}/ns/net"
    try:
        for position, vf in enumerate(vfs):
            with homing.at_home(vf):
                leases.write(vf.pci_address, lease)
                homing.put_in_order(vf, [f"link set dev {vf.name} netns {pid} name {interface_name(position)}"])
        _configure(vfs, namespace)
        _wait_for_carrier(vfs, namespace)
        for position, vf in enumerate(vfs):
            if vf.pf.verbs:
                verbs.provide(vf, interface_name(position), pid)
        if nodes := verbs.nodes_of(vfs):
            verbs.make_nodes(root, nodes)
    except (LabError, OSError):
        _undo(vfs, lease, namespace)
        raise


def network_commands(vf: Vf, position: int) -> list[str]:
    """A table for each VF makes traffic leave by the VF of its source address. The main default route stays eth0's."""
    name, table, pf = interface_name(position), _FIRST_TABLE + position, vf.pf
    commands = [
        f"address add {vf.address}/{pf.subnet.partition('/')[2]} dev {name}",
        f"link set dev {name} up",
        f"route add {pf.subnet} dev {name} src {vf.address} table {table}",
        f"rule add from {vf.address} table {table} priority {table}",
        f"rule add oif {name} table {table} priority {table}",
    ]
    if pf.gateway:
        way = f"via {pf.gateway} dev {name} src {vf.address}"
        commands += [f"route add default {way} table {table}"]
        commands += [f"route add {route} {way} metric {table}" for route in pf.routes]
    return commands


def _configure(vfs: Sequence[Vf], namespace: str) -> None:
    settings = [
        f"echo {value} >/proc/sys/net/ipv4/conf/{interface_name(position)}/{key}"
        for position in range(len(vfs))
        for key, value in _SYSCTLS.items()
    ]
    commands = "".join(f"{line}\n" for position, vf in enumerate(vfs) for line in network_commands(vf, position))
    tools.run("sh", "-ec", "; ".join([*settings, "exec ip -batch -"]), stdin=commands, namespace=namespace)


def _wait_for_carrier(vfs: Sequence[Vf], namespace: str) -> None:
    """Not on a PF that has none itself: a pulled cable must not keep people from their files."""
    waiting = {interface_name(n): vf for n, vf in enumerate(vfs) if sysfs.has_carrier(vf.pf.pci_address)}

    def all_are_up() -> bool:
        for link in tools.links(namespace=namespace):
            if link["operstate"] == "UP" or (link["operstate"] == "UNKNOWN" and "LOWER_UP" in link["flags"]):
                waiting.pop(link["ifname"], None)
        return not waiting

    if waiting and not tools.wait_until(all_are_up, _CARRIER_PATIENCE, pause=0.1):
        names = ", ".join(f"{vf.pci_address} of {vf.pf.name}" for vf in waiting.values())
        raise LabError(f"the VF {names} got no carrier in {_CARRIER_PATIENCE} seconds. See dmesg and ip link.")


def _undo(vfs: Sequence[Vf], lease: Lease, namespace: str) -> None:
    """What fails here is put right by the poststop hook, once the namespace has ended."""
    for vf in vfs:
        with suppress(LabError, OSError), leases.locked(vf.pci_address):
            if leases.read(vf.pci_address) == lease:
                homing.fetch(vf, namespace)
                homing.put_in_order(vf)
                leases.end(vf.pci_address)
