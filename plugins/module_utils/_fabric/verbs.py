"""A container's way to its VFs' RDMA devices: their uverbs nodes and rdma_cm, and nothing else."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .._model.errors import LabError
from . import sysfs, tools
from .layout import SOFT_ROCE, Vf

Nodes = dict[str, tuple[int, int]]  # Name to major and minor.

_FIXED_MAJOR, _FIXED_MINORS = 231, range(192, 224)  # Of the first 32 uverbs nodes. The rest share a dynamic major.
_PATIENCE = 30


def nodes_of(vfs: Sequence[Vf]) -> Nodes:
    nodes = _connection_manager(vfs)
    for vf in vfs:
        if vf.pf.verbs:
            nodes.update(_uverbs(vf))
    return nodes


def cgroup_rules(vfs: Sequence[Vf]) -> list[dict[str, Any]]:
    """These are fixed before the hook runs. A device that the hook makes or moves gets its number only then.

    So for those, every uverbs number is allowed. In exclusive mode the kernel refuses the devices of other namespaces,
    and a container with soft-RoCE cannot make nodes.
    """
    numbers: list[tuple[int, int | None]]
    if any(vf.pf.verbs == SOFT_ROCE or (vf.pf.verbs and sysfs.netns_mode() == "exclusive") for vf in vfs):
        numbers = [*_connection_manager(vfs).values(), *((_FIXED_MAJOR, minor) for minor in _FIXED_MINORS)]
        listed = [line.split() for line in sysfs.read("/proc/devices").splitlines()]
        majors = [int(words[0]) for words in listed if words[1:] == ["infiniband_verbs"]]
        numbers += [(major, None) for major in majors if major != _FIXED_MAJOR]
    else:
        numbers = list(nodes_of(vfs).values())
    return [
        {"allow": True, "type": "c", "major": major, **({} if minor is None else {"minor": minor}), "access": "rw"}
        for major, minor in numbers
    ]


def provide(vf: Vf, interface: str, pid: int) -> None:
    """Give the VF, which is `interface` in the namespace of `pid`, an RDMA device of its own name there."""
    name = vf.verbs_name
    if vf.pf.verbs == SOFT_ROCE:
        # The kernel removes the previous one a little after its VF has left a namespace.
        tools.wait_until(lambda: not sysfs.has_rdma_device(name), _PATIENCE)
        tools.run("rdma", "link", "add", name, "type", "rxe", "netdev", interface, namespace=f"/proc/{pid}/ns/net")
    elif (found := sysfs.rdma_device(vf.pci_address)) != name:
        tools.run("rdma", "dev", "set", found, "name", name)
    if sysfs.netns_mode() == "exclusive" and sysfs.has_rdma_device(name):
        with tools.named_namespace(pid) as container:
            tools.run("rdma", "dev", "set", name, "netns", container)


def make_nodes(root: str, nodes: Nodes) -> None:
    """In the container's /dev, which is a fresh tmpfs. No link is followed, since the tree is the user's."""
    flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
    umask, opened = os.umask(0), [os.open(f"{root}/dev", flags)]
    try:
        with suppress(FileExistsError):
            os.mkdir("infiniband", 0o755, dir_fd=opened[0])
        opened.append(os.open("infiniband", flags, dir_fd=opened[0]))
        for name, number in nodes.items():
            with suppress(FileExistsError):
                os.mknod(name, stat.S_IFCHR | 0o666, os.makedev(*number), dir_fd=opened[1])
    finally:
        os.umask(umask)
        for descriptor in opened:
            os.close(descriptor)


def _uverbs(vf: Vf) -> Nodes:
    """A card's own device hangs on its PCI function. A soft-RoCE device does not, and is found by its name."""
    if vf.pf.has_hardware_verbs:
        directory = f"{sysfs.device(vf.pci_address)}/infiniband_verbs"
        names = sysfs.entries(directory)
    else:
        directory = f"{sysfs.ROOT}/class/infiniband_verbs"
        names = [name for name in sysfs.entries(directory) if sysfs.read(f"{directory}/{name}/ibdev") == vf.verbs_name]
    if not names:
        raise LabError(f"the VF {vf.pci_address} has no uverbs device. Run systemctl restart gpulab-sriov.")
    return {name: _number(f"{directory}/{name}") for name in names}


def _connection_manager(vfs: Sequence[Vf]) -> Nodes:
    if not any(vf.pf.verbs for vf in vfs):
        return {}
    return {"rdma_cm": _number(f"{sysfs.ROOT}/class/misc/rdma_cm")}


def _number(directory: str) -> tuple[int, int]:
    major, separator, minor = sysfs.read(f"{directory}/dev").partition(":")
    if not separator:
        raise LabError(f"{directory} is missing. Run systemctl restart gpulab-sriov, which loads the RDMA modules.")
    return int(major), int(minor)
