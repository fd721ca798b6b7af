#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_volume
short_description: Create, resize or delete a volume
description:
  - A volume is a directory that outlives the containers which mount it. An omitted option keeps its recorded value.
  - A resize takes no copy and no restart. A size below what the volume holds is refused.
options:
  name:
    description: From 2 to 48 letters, digits, C(_), C(.) and C(-). Docker knows the volume by the same name.
    type: str
    required: true
  state:
    description: V(absent) deletes the volume's files. It is refused while any container mounts it, running or not.
    type: str
    choices: [present, absent]
    default: present
  size:
    description: A limit such as V(500G), or V(unlimited). Units are binary.
    type: raw
  quota:
    description:
      - On a host that cannot enforce O(size), V(enforce) refuses it and V(best_effort) warns.
      - The default at creation is V(enforce).
    type: str
    choices: [enforce, best_effort]
  owner:
    description: Whose volume it is.
    type: str
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.lab
  - gpulab.core.lab.attributes
"""

EXAMPLES = r"""
- name: Create a volume, or resize it
  gpulab.core.gpu_volume:
    name: data
    size: 500G
"""

RETURN = r"""
volume:
  description: The volume as it is now, or in check mode as it would be.
  returned: unless the options are invalid or the host cannot be read
  type: dict
  contains:
    name: {description: Its name., type: str}
    state: {description: As the option., type: str}
    version: {description: Counts its resizes., type: int}
    owner: {description: As the option., type: str}
    size: {description: The limit in bytes or null., type: int}
    used: {description: The bytes that it holds., type: int}
    enforced: {description: Whether a limit is in force., type: bool}
    path: {description: Its directory on the host., type: str}
    changes: {description: What this task changed., type: list, elements: str}
"""

from ..module_utils._ansible.declaring import VOLUME, volume
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule(VOLUME).serve(volume)


if __name__ == "__main__":
    main()
