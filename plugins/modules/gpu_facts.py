#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_facts
short_description: Gather a host's GPUs, ports and VFs, and who holds them
description:
  - A host with no NVIDIA driver has no cards. A reading that a card does not support is null.
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.lab
  - gpulab.core.lab.reading
"""

EXAMPLES = r"""
- name: Gather the cards
  gpulab.core.gpu_facts:

- name: Count the free ones
  ansible.builtin.debug:
    msg: "{{ ansible_facts.gpulab.gpus | selectattr('free') | length }} free"
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    gpulab:
      description: The host.
      type: dict
      contains:
        driver_version: {description: Null with no driver., type: str}
        driver_error: {description: Why an installed driver cannot be read., type: str}
        gpus:
          description: The cards.
          type: list
          elements: dict
          contains:
            index: {description: As in nvidia-smi. It may shift with a reboot., type: int}
            uuid: {description: What we know the card by., type: str}
            model: {description: Its product name., type: str}
            pci_address: {description: Where it is plugged in., type: str}
            numa_node: {description: The nearest memory., type: int}
            memory_total: {description: Bytes., type: int}
            memory_used: {description: Bytes., type: int}
            utilization: {description: Percent., type: int}
            power_draw: {description: Watts., type: float}
            power_limit: {description: Watts., type: float}
            processes: {description: "Each with pid, name, memory and container.", type: list, elements: dict}
            links: {description: "To each other card by UUID, as nvidia-smi topo -m spells it.", type: dict}
            healthy: {description: False if it is lost or needs a reset., type: bool}
            fault: {description: Why it is not healthy., type: str}
            mig: {description: Whether MIG is on. Such a card is not handed out., type: bool}
            container: {description: Its holder or null., type: str}
            foreign_users: {description: Containers and processes that use it with no claim., type: list, elements: str}
            free: {description: Whether it can be handed out., type: bool}
        ports:
          description: The host ports in use, each with port, protocol, and if it is ours container and container_port.
          type: list
          elements: dict
        pfs:
          description: The network cards that the role C(gpulab.core.sriov) manages.
          type: list
          elements: dict
          contains:
            name: {description: As declared., type: str}
            pci_address: {description: Where it is plugged in., type: str}
            numa_node: {description: The nearest memory., type: int}
            carrier: {description: Whether it has a link., type: bool}
            links: {description: "The distance to each GPU by UUID, as nvidia-smi topo -m spells it.", type: dict}
            vfs: {description: How many virtual functions it has., type: int}
            free_vfs: {description: How many of them can be handed out., type: int}
        vfs:
          description: Their virtual functions, also those that are in a container.
          type: list
          elements: dict
          contains:
            pci_address: {description: What we know it by., type: str}
            pf: {description: The name of its card., type: str}
            number: {description: Its number on that card., type: int}
            address: {description: The IP address that its holder gets., type: str}
            mac: {description: Its MAC address., type: str}
            rdma_device: {description: The name of its RDMA device in a container or null., type: str}
            name: {description: Its own name on the host., type: str}
            host_interface: {description: Its name on the host now. Null while it is away., type: str}
            container: {description: Its holder or null., type: str}
            free: {description: Whether it can be handed out., type: bool}
"""

from ..module_utils._ansible.inspecting import facts
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule({}).serve(facts)


if __name__ == "__main__":
    main()
