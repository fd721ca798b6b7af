"""A host's SR-IOV cards: physical functions (PFs), and the virtual functions (VFs) that containers get."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .errors import InvalidInput
from .values import parse_count, parse_flag

AUTO = "auto"  # What `rdma: true` is kept as, since Python takes True for 1.
MAX_VFS = 16


@dataclass(frozen=True)
class PhysicalFunction:
    name: str
    pci_address: str
    numa_node: int | None = None
    carrier: bool = True
    soft_roce: bool = False
    links: dict[str, str] = field(default_factory=dict)  # By the card's UUID, as nvidia-smi topo -m spells them.


@dataclass(frozen=True)
class VirtualFunction:
    pci_address: str
    pf: str
    number: int
    address: str = ""
    mac: str = ""
    name: str = ""  # Its own, on the host.
    rdma_device: str = ""
    interface: str = ""  # Its name on the host now. Empty while it is away.
    lent_to: str = ""  # The Docker ID of the container that has it, or had it and has not given it back yet.
    in_order: bool = True  # False if it is on the host with a wrong name, MAC, MTU or link state.

    @property
    def is_astray(self) -> bool:
        """Whether something other than a container of ours has it."""
        return not self.interface and not self.lent_to


@dataclass(frozen=True)
class Fabric:
    pfs: tuple[PhysicalFunction, ...] = ()
    vfs: tuple[VirtualFunction, ...] = ()

    def vf(self, pci_address: str) -> VirtualFunction | None:
        return next((vf for vf in self.vfs if vf.pci_address == pci_address), None)

    def has_soft_roce(self, pci_addresses: Sequence[str]) -> bool:
        used = {vf.pf for vf in self.vfs if vf.pci_address in pci_addresses}
        return any(pf.soft_roce for pf in self.pfs if pf.name in used)

    def environment(self, pci_addresses: Sequence[str]) -> dict[str, str]:
        """For NCCL and Gloo. Without the '=', NCCL takes a name for a prefix. It finds the GID index by itself."""
        if not pci_addresses:
            return {}
        interfaces = [f"rdma{position}" for position in range(len(pci_addresses))]
        devices = [vf.rdma_device for vf in map(self.vf, pci_addresses) if vf and vf.rdma_device]
        return {
            "GLOO_SOCKET_IFNAME": interfaces[0],
            "NCCL_SOCKET_IFNAME": f"={','.join(interfaces)}",
            **({"NCCL_IB_HCA": f"={','.join(devices)}"} if devices else {"NCCL_IB_DISABLE": "1"}),
        }


def parse_rdma(value: object) -> int | str:
    text = str(value).strip().lower()
    try:
        wish = parse_count(text) if text.isdigit() else AUTO if text == AUTO or parse_flag(text) else 0
    except InvalidInput:
        raise InvalidInput(f"{value!r} is not true, false or a number of VFs.") from None
    if isinstance(wish, int) and wish > MAX_VFS:
        raise InvalidInput(f"a container can have at most {MAX_VFS} VFs. Lower it, or give true.")
    return wish


def pci_link(first: Sequence[str], second: Sequence[str], same_node: bool) -> str:
    """How two devices are joined, from their paths in sysfs: host bridge, root port, switch ports, device."""
    shared = next((depth for depth, (a, b) in enumerate(zip(first, second)) if a != b), min(len(first), len(second)))
    if not shared:
        return "NODE" if same_node else "SYS"
    if shared == 1:
        return "PHB"
    # Below one switch, each has only its own downstream port and itself left.
    return "PIX" if max(len(first), len(second)) - shared <= 2 else "PXB"
