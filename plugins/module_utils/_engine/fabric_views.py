"""PFs and VFs as plain data, in the shape that the modules return."""

from __future__ import annotations

from typing import Any

from .._model.fabric import Fabric, VirtualFunction
from .._model.records import vf_claim
from .._plan.holdings import Holdings


def container_vfs(pci_addresses: tuple[str, ...], fabric: Fabric) -> list[dict[str, Any]]:
    return [
        {"interface": f"rdma{position}", **_identity(fabric.vf(address) or VirtualFunction(address, "", 0))}
        for position, address in enumerate(pci_addresses)
    ]


def fabric_view(fabric: Fabric, holdings: Holdings) -> dict[str, Any]:
    vfs = [
        {
            **_identity(vf),
            "number": vf.number,
            "name": vf.name,
            "host_interface": vf.interface or None,
            "container": holdings.holders.get(vf_claim(vf.pci_address)),
            "free": not holdings.taken_by(vf_claim(vf.pci_address), ""),
        }
        for vf in fabric.vfs
    ]
    pfs = [
        {
            "name": pf.name,
            "pci_address": pf.pci_address,
            "numa_node": pf.numa_node,
            "carrier": pf.carrier,
            "links": pf.links,
            "vfs": sum(vf["pf"] == pf.name for vf in vfs),
            "free_vfs": sum(vf["pf"] == pf.name and vf["free"] for vf in vfs),
        }
        for pf in fabric.pfs
    ]
    return {"pfs": pfs, "vfs": vfs}


def _identity(vf: VirtualFunction) -> dict[str, Any]:
    return {name: getattr(vf, name) or None for name in ("pci_address", "pf", "address", "mac", "rdma_device")}
