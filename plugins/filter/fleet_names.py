# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: fleet_names
short_description: (Internal) Map the names that hosts have in etcd to those of the inventory
description:
  - Serves the role P(gpulab.core.lab#role) and the playbook C(gpulab.core.move).
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
positional: hostvars
options:
  _input:
    description: Names of the inventory.
    type: list
    elements: str
    required: true
  hostvars:
    description: The variables of all hosts.
    type: dict
    required: true
"""

EXAMPLES = r"""
names: "{{ groups.gpu_hosts | gpulab.core.fleet_names(hostvars) }}"
"""

RETURN = r"""
_value:
  description: The inventory's name by C(gpu_host_name).
  type: dict
"""

from collections.abc import Iterable, Mapping
from typing import Any


def fleet_names(hosts: Iterable[str], hostvars: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    return {str(hostvars[host].get("gpu_host_name", host)): host for host in hosts}


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"fleet_names": fleet_names}
