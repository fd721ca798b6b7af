#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_fleet_info
short_description: List every host's cards, containers and loads in one call
description:
  - Reads etcd only, so it may run on any one host, and also shows hosts that are down.
  - Holders and ports are current. Loads and disk use are those of each host's latest sample.
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.lab
  - gpulab.core.lab.reading
"""

EXAMPLES = r"""
- name: Read the fleet
  gpulab.core.gpu_fleet_info:
  run_once: true
  register: fleet

- name: Count the idle cards
  ansible.builtin.debug:
    msg: "{{ fleet.hosts | map(attribute='gpus') | flatten | selectattr('status', 'eq', 'idle') | length }}"
"""

RETURN = r"""
time:
  description: When the fleet was read, in UTC.
  returned: success
  type: str
hosts:
  description: The hosts, by name. A value that is not known is null.
  returned: success
  type: list
  elements: dict
  contains:
    name: {description: Its name in etcd., type: str}
    address: {description: Where its containers are reached., type: str}
    in_service: {description: Whether containers may be placed on it., type: bool}
    sampled: {description: When its latest sample was taken., type: str}
    age: {description: Seconds since then., type: int}
    stale: {description: Whether it has no recent sample., type: bool}
    error: {description: Why its driver or its records cannot be read., type: str}
    driver_version: {description: Of the NVIDIA driver., type: str}
    disk_used: {description: Bytes on the file system under Docker's root., type: int}
    disk_total: {description: The size of that file system., type: int}
    gpus:
      description:
        - Each with index, uuid, model, status, fault, in_service, container, owner, expires, utilization, memory_used,
          memory_total, power_draw, and the intruders that use it without holding it.
        - The status is free, busy, idle, unknown, faulty or out_of_service.
      type: list
      elements: dict
    containers:
      description:
        - Each with name, owner, state, gpus, ports, disk_used, disk_size, expires, idle_timeout, idle_since, warning,
          reclaimed and moving.
      type: list
      elements: dict
    volumes: {description: "Each with name, owner, size and used.", type: list, elements: dict}
owners:
  description: Each with name, gpus, max_gpus, and the gpu_hours and busy_gpu_hours of the last 30 days.
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._ansible.fleet import fleet_info
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule({}).serve(fleet_info)


if __name__ == "__main__":
    main()
