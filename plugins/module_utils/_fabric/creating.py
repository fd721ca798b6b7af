"""Making a PF's VFs, at boot and for the sriov role."""

from __future__ import annotations

from contextlib import suppress

from .._model.errors import LabError
from . import homing, leases, sysfs, tools
from .layout import SOFT_ROCE, Layout, Pf

_DRIVER_PATIENCE = 120
_LINK_PATIENCE = 30


def create_all(declared: Layout) -> None:
    """One PF that fails does not keep the others from being set up."""
    problems = []
    if declared.netns_mode != "keep":
        with suppress(LabError):  # Refused while other namespaces exist. The module's option covers the next boot.
            tools.run("modprobe", "ib_core")
            tools.run("rdma", "system", "set", "netns", declared.netns_mode)
    for pf in declared.pfs:
        try:
            create(pf)
        except (LabError, OSError) as error:
            problems.append(f"{pf.name}: {error}")
    if problems:
        raise LabError("\n".join(problems))
    # Containers start next, and wait for the carrier only of VFs whose PF has one.
    tools.wait_until(lambda: all(sysfs.has_carrier(pf.pci_address) for pf in declared.pfs if pf.macs), _LINK_PATIENCE)


def create(pf: Pf) -> None:
    if not tools.wait_until(lambda: sysfs.interface(pf.pci_address), _DRIVER_PATIENCE):
        raise LabError(f"{pf.pci_address} has no network interface. If the card has moved, run gpulab.core.provision.")
    if pf.verbs:
        tools.run("modprobe", "--all", "ib_uverbs", "rdma_ucm", *(["rdma_rxe"] if pf.verbs == SOFT_ROCE else []))
    name = sysfs.interface(pf.pci_address)
    too_small = int(sysfs.attribute(pf.pci_address, name, "mtu")) < pf.mtu
    tools.ip([*([f"link set dev {name} mtu {pf.mtu}"] if too_small else []), f"link set dev {name} up"])
    set_count(pf.pci_address, len(pf.macs))
    unused = [vf for vf in pf.vfs() if not is_taken(vf.pci_address)]
    tools.ip([f"link set dev {name} vf {vf.number} mac {vf.mac} vlan {pf.vlan}" for vf in unused])
    for vf in unused:
        if not sysfs.driver(vf.pci_address):
            sysfs.write(f"{sysfs.ROOT}/bus/pci/drivers_probe", vf.pci_address)
    with suppress(LabError):
        tools.run("udevadm", "settle", "--timeout=60")
    for vf in unused:
        homing.restore(vf, _DRIVER_PATIENCE)


def set_count(pci_address: str, count: int) -> None:
    """New VFs are left without their driver, which reads the MAC once and must find ours."""
    existing = sysfs.virtual_functions(pci_address)
    if len(existing) == count:
        return
    taken = [vf for vf in existing if is_taken(vf)]
    if taken:
        raise LabError(f"its number of VFs cannot change while {', '.join(taken)} is in use. Stop what uses it.")
    directory = sysfs.device(pci_address)
    sysfs.write(f"{directory}/sriov_numvfs", 0)
    sysfs.write(f"{directory}/sriov_drivers_autoprobe", 0)
    try:
        sysfs.write(f"{directory}/sriov_numvfs", count)
    except OSError as error:
        raise LabError(
            f"the kernel did not make {count} VFs ({error.strerror}). See dmesg, and switch SR-IOV on in the server's "
            "and the card's firmware."
        ) from error
    finally:
        sysfs.write(f"{directory}/sriov_drivers_autoprobe", 1)


def is_taken(pci_address: str) -> bool:
    """Whether a running container has the VF, or something else such as a virtual machine."""
    lease = leases.read(pci_address)
    if lease:
        return lease.is_live
    return bool(sysfs.driver(pci_address)) and not sysfs.interface(pci_address)
