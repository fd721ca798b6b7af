"""What the kernel says of a PCI function. Names change as a VF travels, so they are looked up at the time of use."""

from __future__ import annotations

import os

ROOT = "/sys"


def read(path: str) -> str:
    """Empty if it is missing, or has no value now, as the carrier of a link that is down."""
    try:
        with open(path, "rb") as stream:
            return stream.read().decode(errors="replace").strip()
    except OSError:
        return ""


def write(path: str, value: object) -> None:
    with open(path, "wb", buffering=0) as stream:
        stream.write(str(value).encode())


def entries(path: str) -> list[str]:
    try:
        return sorted(os.listdir(path))
    except OSError:
        return []


def link_target(path: str) -> str:
    try:
        return os.path.basename(os.readlink(path))
    except OSError:
        return ""


def device(pci_address: str) -> str:
    return f"{ROOT}/bus/pci/devices/{pci_address}"


def driver(pci_address: str) -> str:
    return link_target(f"{device(pci_address)}/driver")


def virtual_functions(pci_address: str) -> list[str]:
    found: list[str] = []
    while target := link_target(f"{device(pci_address)}/virtfn{len(found)}"):
        found.append(target)
    return found


def interface(pci_address: str) -> str:
    """Its name in this namespace. Empty while it is in another."""
    names = entries(f"{device(pci_address)}/net")
    # In switchdev mode a PF also lists a representor for each VF.
    own = [name for name in names if "vf" not in attribute(pci_address, name, "phys_port_name")]
    return own[0] if own else ""


def attribute(pci_address: str, name: str, key: str) -> str:
    return read(f"{device(pci_address)}/net/{name}/{key}")


def is_up(pci_address: str, name: str) -> bool:
    return bool(int(attribute(pci_address, name, "flags") or "0", 16) & 1)


def has_carrier(pci_address: str) -> bool:
    return attribute(pci_address, interface(pci_address), "carrier") == "1"


def rdma_device(pci_address: str) -> str:
    """Of a card that does RDMA itself. In exclusive mode, empty while it is in another namespace."""
    return next(iter(entries(f"{device(pci_address)}/infiniband")), "")


def has_rdma_device(name: str) -> bool:
    return os.path.exists(f"{ROOT}/class/infiniband/{name}")


def netns_mode() -> str:
    return {"Y": "shared", "N": "exclusive"}.get(read(f"{ROOT}/module/ib_core/parameters/netns_mode"), "")
