#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_roster
short_description: Apply all the containers and volumes of a host in one call
description:
  - Each entry is a complete declaration, so an omitted option takes its default.
  - The roster is planned as a whole, releases before claims, so containers can swap cards on a full host.
  - An invalid roster fails before any change, and lists every error. If a valid entry cannot be applied, the others
    are, and the task fails naming it.
options:
  placement:
    description: Which entries of the fleet belong to which host, as the role P(gpulab.core.lab#role) found.
    type: dict
    default: {}
  defer_long_work:
    description:
      - If an image must be pulled, sshd set up or a disk copied, apply nothing and return that in RV(long_work).
      - The caller can then run the task again under C(async), as the role P(gpulab.core.lab#role) does.
    type: bool
    default: false
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.lab
  - gpulab.core.lab.attributes
  - gpulab.core.lab.declaration
"""

EXAMPLES = r"""
- name: Apply a host's whole declaration
  gpulab.core.gpu_roster:
    defaults:
      image: ubuntu:24.04
    volumes:
      - name: data
    containers:
      - name: vision
        gpus: 4
        volumes: ["data:/data"]
      - name: notes
"""

RETURN = r"""
containers:
  description: For each entry, what M(gpulab.core.gpu_container) returns as C(container).
  returned: unless the roster is invalid or the host cannot be read
  type: list
  elements: dict
volumes:
  description: For each entry, what M(gpulab.core.gpu_volume) returns as C(volume). Without quotas, C(used) is null.
  returned: with RV(containers)
  type: list
  elements: dict
undeclared:
  description: The names of the host's containers that the roster leaves out.
  returned: with RV(containers)
  type: list
  elements: str
failures:
  description: The entries that could not be applied, each with C(kind), C(name) and C(msg).
  returned: with RV(containers)
  type: list
  elements: dict
policy_changes:
  description: The caps and the service states that changed.
  returned: with RV(containers)
  type: list
  elements: str
long_work:
  description: What O(defer_long_work) put off.
  returned: with RV(containers)
  type: list
  elements: str
errors:
  description: Everything that is wrong with the roster.
  returned: if the roster is invalid
  type: list
  elements: str
"""

from ..module_utils._ansible.declaring import ROSTER, roster
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule(ROSTER).serve(roster)


if __name__ == "__main__":
    main()
