"""The host's SR-IOV cards as the sriov role declared them, and who may attach which VF.

This package runs at every start of an RDMA container, from a copy that the role installs. So it imports only light
parts of the standard library, and `_model.errors`.
"""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from .._model.errors import LabError, check_format
from . import sysfs

FORMAT = 1
FABRIC_FILE = "/etc/gpulab/fabric.json"
GRANTS_FILE = "/var/lib/gpulab/vfs.json"
RUNTIME = "gpulab-rdma"  # As Docker knows the wrapper.
SOFT_ROCE = "rxe"


class Pf(NamedTuple):
    name: str
    pci_address: str
    verbs: str  # The kind of its VFs' RDMA devices, such as mlx5 or rxe. Empty if they have none.
    mtu: int
    vlan: int
    subnet: str
    gateway: str
    routes: list[str]
    addresses: list[str]  # By VF number, as are the MACs.
    macs: list[str]

    @property
    def has_hardware_verbs(self) -> bool:
        return self.verbs not in ("", SOFT_ROCE)

    def vfs(self) -> list[Vf]:
        """Those that exist, whichever namespace they are in."""
        found = enumerate(sysfs.virtual_functions(self.pci_address)[: len(self.addresses)])
        return [Vf(self, number, pci_address) for number, pci_address in found]


class Vf(NamedTuple):
    pf: Pf
    number: int
    pci_address: str

    @property
    def address(self) -> str:
        return self.pf.addresses[self.number]

    @property
    def mac(self) -> str:
        return self.pf.macs[self.number]

    @property
    def name(self) -> str:
        """On the host. udev never makes such a name, so none of its altnames can be in the way."""
        return "vf" + self.pci_address.replace(":", "_").replace(".", "_")

    @property
    def verbs_name(self) -> str:
        """Of its RDMA device. The kernel's own numbering changes with the order of probing."""
        return f"{self.pf.verbs}_{self.name}" if self.pf.verbs else ""


class Layout(NamedTuple):
    pfs: list[Pf]
    netns_mode: str = "keep"

    def vfs(self) -> list[Vf]:
        return [vf for pf in self.pfs for vf in pf.vfs()]


class Grant(NamedTuple):
    name: str  # Of the lab container.
    vfs: list[str]  # PCI addresses, in the order rdma0, rdma1, ...


def read(path: str) -> dict[str, Any] | None:
    try:
        with open(path, "rb") as stream:
            document = json.load(stream)
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise LabError(f"{path} is not valid JSON ({error}). Delete it, and run gpulab.core.site.") from error
    check_format(document.pop("format", None) if isinstance(document, dict) else None, FORMAT, path)
    return dict(document)


def read_layout() -> Layout:
    document = read(FABRIC_FILE)
    return Layout([Pf(**pf) for pf in document["pfs"]], document["netns_mode"]) if document else Layout([])


def read_grants() -> dict[str, Grant]:
    """By Docker ID, which neither an image nor its user can choose."""
    document = read(GRANTS_FILE) or {"containers": {}}
    return {docker_id: Grant(**grant) for docker_id, grant in document["containers"].items()}


def granted_to(docker_id: str) -> list[Vf]:
    grant = read_grants().get(docker_id)
    if not grant:
        raise LabError("this container holds no VFs. Start it with gpulab.core (state: started), which claims some.")
    existing = {vf.pci_address: vf for vf in read_layout().vfs()}
    missing = [pci_address for pci_address in grant.vfs if pci_address not in existing]
    if missing:
        raise LabError(
            f"the VF {', '.join(missing)} of {grant.name} does not exist. See systemctl status gpulab-sriov, "
            "or apply the container again for other VFs."
        )
    return [existing[pci_address] for pci_address in grant.vfs]
