"""What is wrong with a host's VFs, and the fix for each. It goes by Docker's labels, so it needs no etcd."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from .._model.fabric import Fabric
from .._model.host import DockerContainer

_RECREATE = "See journalctl -u gpulab-sriov, and run systemctl restart gpulab-sriov."
_REPAIR = "Run gpulab sample"


def vf_faults(
    fabric: Fabric, declared: Mapping[str, int], containers: Mapping[str, DockerContainer], granted: Collection[str]
) -> Iterator[str]:
    """`declared` is each PF's number of VFs. `granted` are the Docker IDs that the hooks would serve."""
    for pf in fabric.pfs:
        count = sum(vf.pf == pf.name for vf in fabric.vfs)
        if count != declared[pf.name]:
            yield f"{pf.name} has {count} of its {declared[pf.name]} VFs. {_RECREATE}"
        elif count and not pf.carrier:
            yield f"{pf.name} has no link. Check its cable and switch port, and that it is up."
    for vf in fabric.vfs:
        which, borrower = f"the VF {vf.pci_address} of {vf.pf}", containers.get(vf.lent_to)
        if vf.is_astray:
            yield f"{which} is in a foreign network namespace (lsns -t net) or has no driver (lspci -k). Free it."
        elif vf.lent_to and not (borrower and borrower.live):
            yield f"{which} is not back from a container that ended. {_REPAIR}, which fetches it."
        elif not vf.in_order:
            yield f"{which} is on the host as {vf.interface}, and not as it was set up. {_REPAIR}, which restores it."
    for container in containers.values():
        if container.label and container.live and not container.restarting:
            name, vfs = container.label.name, container.label.intent.target.vfs
            attached = {vf.pci_address for vf in fabric.vfs if vf.lent_to == container.id and not vf.interface}
            if lost := [pci_address for pci_address in vfs if pci_address not in attached]:
                yield f"{name} runs without its VF {', '.join(lost)}. Apply it once with restart: true."
            elif vfs and container.id not in granted:
                yield f"{name} would not get its VFs at its next start. {_REPAIR}, which rewrites their list."
