#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_container_rollback
short_description: Make a container's next version from an earlier spec
description:
  - Takes the image, command, environment, GPU count, mounts, ports, cpus and memory of an earlier version. The cards
    are chosen anew. The owner, the SSH keys, the disk limit and the number of kept versions stay as they are.
  - The inventory still declares what it did, so change it too.
options:
  name:
    description: The container.
    type: str
    required: true
  version:
    description: One of the last 50. The default is the one before the current, so each such call goes back again.
    type: int
  files:
    description:
      - Also take that version's files, which C(keep_versions) must have kept. Today's files become a kept version.
      - By default the container keeps today's files.
    type: bool
    default: false
  interrupt_jobs:
    description: Allow the restart while processes run on the container's GPUs.
    type: bool
    default: false
  on_image_change:
    description: As in M(gpulab.core.gpu_container), if that version had another image and O(files) is not set.
    type: str
    choices: [fail, keep_files, reset]
    default: fail
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.lab
  - gpulab.core.lab.attributes
"""

EXAMPLES = r"""
- name: Go back to version 2, files and all
  gpulab.core.gpu_container_rollback:
    name: mankind
    version: 2
    files: true
"""

RETURN = r"""
container:
  description: What M(gpulab.core.gpu_container) returns.
  returned: if that version is on record
  type: dict
"""

from ..module_utils._ansible.keeping import ROLLBACK, rollback
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule(ROLLBACK).serve(rollback)


if __name__ == "__main__":
    main()
