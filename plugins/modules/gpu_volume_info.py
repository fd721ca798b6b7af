#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_volume_info
short_description: Describe volumes, with their history
description:
  - Returns each volume's spec, its use, who mounts it, and how it has drifted from its record.
options:
  name:
    description: Only this volume. The list is empty if there is none.
    type: str
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.lab
  - gpulab.core.lab.reading
"""

EXAMPLES = r"""
- name: Describe every volume
  gpulab.core.gpu_volume_info:
  register: info
"""

RETURN = r"""
volumes:
  description: What M(gpulab.core.gpu_volume) returns as C(volume), and these.
  returned: success
  type: list
  elements: dict
  contains:
    spec: {description: Its recorded options., type: dict}
    containers: {description: Those that mount it., type: list, elements: str}
    drift: {description: How it differs from its record., type: list, elements: str}
    history:
      description: The last 50 events, oldest first, each with time, action, version and changes.
      type: list
      elements: dict
"""

from ..module_utils._ansible.inspecting import INFO, volume_info
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule(INFO).serve(volume_info)


if __name__ == "__main__":
    main()
