#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_container_info
short_description: Describe lab containers, with their history
description:
  - Returns each container's spec, its live state, its disk use, how it has drifted from its record, and its snapshots.
options:
  name:
    description: Only this container. The list is empty if there is none.
    type: str
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.lab
  - gpulab.core.lab.reading
"""

EXAMPLES = r"""
- name: Describe one container
  gpulab.core.gpu_container_info:
    name: mankind
  register: info
"""

RETURN = r"""
containers:
  description: What M(gpulab.core.gpu_container) returns as C(container), and these.
  returned: success
  type: list
  elements: dict
  contains:
    spec: {description: Its recorded options. Secrets are only named., type: dict}
    live_state: {description: "What Docker says, or lost.", type: str}
    disk_used: {description: The bytes in its system disk., type: int}
    drift: {description: How it differs from its record., type: list, elements: str}
    snapshots: {description: Oldest first., type: list, elements: dict}
    history:
      description: The last 50 events, oldest first, each with time, action, version and changes.
      type: list
      elements: dict
"""

from ..module_utils._ansible.inspecting import INFO, container_info
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule(INFO).serve(container_info)


if __name__ == "__main__":
    main()
