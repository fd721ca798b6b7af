#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_place
short_description: (Internal) Choose and record a host for each container of the fleet
description:
  - Serves the role P(gpulab.core.lab#role).
options:
  fleet_containers:
    description: As in M(gpulab.core.gpu_roster).
    type: raw
  fleet_volumes:
    description: As in M(gpulab.core.gpu_roster).
    type: raw
  defaults:
    description: As in M(gpulab.core.gpu_roster).
    type: raw
  rooms:
    description: What M(gpulab.core.fleet_survey) returned on each host of this run.
    type: list
    elements: dict
    required: true
  hosts:
    description: The names of all hosts of the inventory.
    type: list
    elements: str
    required: true
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
  - gpulab.core.lab
  - gpulab.core.lab.attributes
"""

EXAMPLES = r"""
- name: Place the containers
  gpulab.core.fleet_place:
    fleet_containers: "{{ lab_fleet_containers }}"
    rooms: ["{{ survey.room }}"]
    hosts: [lab1]
"""

RETURN = r"""
placement:
  description: For M(gpulab.core.gpu_roster). It also has the reasons of the entries that got no host.
  returned: success
  type: dict
placed:
  description: The host of each container that this task placed.
  returned: success
  type: dict
"""

from ..module_utils._ansible.fleet import PLACE, fleet_place
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule(PLACE).serve(fleet_place)


if __name__ == "__main__":
    main()
