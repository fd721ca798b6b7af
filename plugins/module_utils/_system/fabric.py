"""The host's PFs and VFs as they are now, and the local copy of who holds which."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from .._fabric import homing, layout, leases, sysfs
from .._fabric.layout import Grant, Pf, Vf
from .._model.fabric import Fabric, PhysicalFunction, VirtualFunction, pci_link
from .._model.host import Card, Gpus
from .files import write_document

_RESTORE_PATIENCE = 10  # Every run on the host would wait this long for a VF that never comes home.
_writing = threading.Lock()  # New containers start side by side. The host's lock keeps other runs out.


def read_fabric(gpus: Gpus) -> Fabric:
    declared = layout.read_layout()
    return Fabric(tuple(_pf(pf, gpus.cards) for pf in declared.pfs), tuple(map(_vf, declared.vfs())))


def grant(docker_id: str, name: str, vfs: Sequence[str]) -> None:
    """Let this Docker container attach the VFs, and no other."""
    with _writing:
        found = layout.read_grants()
        wanted = {key: item for key, item in found.items() if not set(item.vfs) & set(vfs)}
        wanted[docker_id] = Grant(name, list(vfs))
        if wanted != found:  # An undo must be able to start the previous version on a disk that is full.
            write_grants(wanted)


def write_grants(grants: Mapping[str, Grant]) -> None:
    write_document(layout.GRANTS_FILE, {"containers": {key: item._asdict() for key, item in grants.items()}})


def restore(pci_address: str) -> None:
    for vf in layout.read_layout().vfs():
        if vf.pci_address == pci_address:
            homing.restore(vf, _RESTORE_PATIENCE)


def docker_settings(vfs: Sequence[str], fabric: Fabric, adopted: Mapping[str, Any]) -> dict[str, Any]:
    """Docker's HostConfig for a container with these VFs, on top of what it was adopted with."""
    if not vfs:
        return {}
    limits = [limit for limit in adopted.get("Ulimits", ()) if limit["Name"] != "memlock"]
    return {
        "Runtime": layout.RUNTIME,
        "CapAdd": ["IPC_LOCK"],
        "CapDrop": [*adopted.get("CapDrop", ()), *(["MKNOD"] if fabric.has_soft_roce(vfs) else [])],
        "Ulimits": [*limits, {"Name": "memlock", "Soft": -1, "Hard": -1}],
    }


def _pf(pf: Pf, cards: Sequence[Card]) -> PhysicalFunction:
    number = sysfs.read(f"{sysfs.device(pf.pci_address)}/numa_node")
    node = int(number) if number.isdigit() else None
    path = _pci_path(pf.pci_address)
    links = {
        card.uuid: pci_link(_pci_path(card.pci_address), path, node is None or card.numa_node in (None, node))
        for card in cards
    }
    carrier = sysfs.has_carrier(pf.pci_address)
    return PhysicalFunction(pf.name, pf.pci_address, node, carrier, pf.verbs == layout.SOFT_ROCE, links)


def _vf(vf: Vf) -> VirtualFunction:
    lease = leases.read(vf.pci_address)
    interface = sysfs.interface(vf.pci_address)
    return VirtualFunction(
        pci_address=vf.pci_address,
        pf=vf.pf.name,
        number=vf.number,
        address=vf.address,
        mac=vf.mac,
        name=vf.name,
        rdma_device=vf.verbs_name,
        interface=interface,
        lent_to=lease.docker_id if lease else "",
        in_order=not interface or homing.is_in_order(vf),
    )


def _pci_path(pci_address: str | None) -> list[str]:
    """From the host bridge down. Empty if the kernel does not list the device."""
    if not pci_address or not os.path.exists(sysfs.device(pci_address)):
        return []
    return os.path.realpath(sysfs.device(pci_address)).partition("/devices/")[2].split("/")
