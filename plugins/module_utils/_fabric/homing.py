"""Getting a VF back: under its own name and MAC, down, and with no address.

When a namespace ends, the kernel hands its VFs to the host a little later, as rdma0 or as dev17.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from .._model.errors import LabError
from . import leases, sysfs, tools
from .layout import Vf

PATIENCE = 60.0
_FETCH_EVERY = 3.0
_DOCKER_NAMESPACES = "/var/run/docker/netns"


class InUse(LabError):
    """A container that runs has the VF."""


def is_home(vf: Vf) -> bool:
    verbs_are_here = not vf.pf.has_hardware_verbs or sysfs.rdma_device(vf.pci_address)
    return bool(sysfs.interface(vf.pci_address) and verbs_are_here)


def is_in_order(vf: Vf) -> bool:
    found = [sysfs.attribute(vf.pci_address, vf.name, key) for key in ("address", "mtu")]
    return found == [vf.mac, str(vf.pf.mtu)] and not sysfs.is_up(vf.pci_address, vf.name)


@contextmanager
def at_home(vf: Vf, patience: float = PATIENCE) -> Iterator[None]:
    """Wait for the VF, and keep it locked on the host during the block."""
    started = fetched = time.monotonic()
    while True:
        with leases.locked(vf.pci_address):
            lease = leases.read(vf.pci_address)
            if is_home(vf):
                yield
                return
            if lease and lease.is_live:
                raise InUse(
                    f"the VF {vf.pci_address} is in the Docker container {lease.docker_id[:12]}. Stop that one."
                )
            if lease and time.monotonic() - fetched > _FETCH_EVERY:
                with suppress(LabError):  # The namespace may end by itself meanwhile.
                    fetch(vf, _path_of(lease.namespace))
                fetched = time.monotonic()
        if time.monotonic() - started > patience and not is_home(vf):
            raise LabError(
                f"the VF {vf.pci_address} did not come to the host in {patience:g} seconds. It is in another network "
                "namespace (see lsns -t net), or has no network driver (see lspci -k). Free it, and start again."
            )
        time.sleep(0.05)


def restore(vf: Vf, patience: float = PATIENCE) -> None:
    """Leaves alone a VF that a container has taken meanwhile."""
    with suppress(InUse), at_home(vf, patience):
        put_in_order(vf)
        leases.end(vf.pci_address)


def put_in_order(vf: Vf, then: Sequence[str] = ()) -> None:
    """`then` are further commands for ip. udev may rename a VF that has just come home, so this tries again."""
    for attempts_left in (2, 1, 0):
        try:
            tools.ip([*_repairs(vf), *then])
            return
        except LabError:
            if not attempts_left or not sysfs.interface(vf.pci_address):
                raise
            time.sleep(0.2)


def fetch(vf: Vf, namespace: str) -> None:
    """Take the VF out of a namespace that outlives its container, as one does that a debugger has entered."""
    if not namespace:
        return
    for link in tools.links(namespace=namespace):
        if link.get("address") == vf.mac:  # Without NET_ADMIN, a container cannot change it.
            name = link["ifname"]
            tools.ip(
                [f"link set dev {name} down", f"link set dev {name} netns {os.getpid()} name {vf.name}"], namespace
            )
    if vf.pf.has_hardware_verbs and not sysfs.rdma_device(vf.pci_address):
        with tools.named_namespace(os.getpid()) as host:
            tools.run("rdma", "dev", "set", vf.verbs_name, "netns", host, namespace=namespace)


def _repairs(vf: Vf) -> list[str]:
    name = sysfs.interface(vf.pci_address)
    altnames = tools.links("dev", name)[0].get("altnames", ())
    commands = [f"link set dev {name} down"]
    commands += [f"link property del dev {name} altname {altname}" for altname in altnames]
    commands += [f"link set dev {name} name {vf.name}"] if name != vf.name else []
    if sysfs.attribute(vf.pci_address, name, "address") != vf.mac:
        commands += [
            f"link set dev {sysfs.interface(vf.pf.pci_address)} vf {vf.number} mac {vf.mac}",
            f"link set dev {vf.name} address {vf.mac}",
        ]
    return [*commands, f"link set dev {vf.name} mtu {vf.pf.mtu}", f"address flush dev {vf.name}"]


def _path_of(inode: int) -> str:
    """Of the network namespace with this inode. Empty if neither Docker nor a process keeps it."""
    candidates = [f"{_DOCKER_NAMESPACES}/{name}" for name in sysfs.entries(_DOCKER_NAMESPACES)]
    candidates += [f"/proc/{pid}/ns/net" for pid in sysfs.entries("/proc") if pid.isdigit()]
    for path in candidates:
        with suppress(OSError):
            if os.stat(path).st_ino == inode:
                return path
    return ""
