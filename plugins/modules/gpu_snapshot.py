#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_snapshot
short_description: Take, restore or delete a snapshot of a container's system disk
description:
  - The disk is copied while the container runs, by reflink where the file system has it. The container is then frozen
    only to catch up, so the snapshot is of one instant.
  - Volumes are not part of a snapshot, and a snapshot does not count against the container's limit.
  - M(gpulab.core.gpu_container_info) lists snapshots. They are deleted with their container.
options:
  container:
    description: The container.
    type: str
    required: true
  name:
    description: The snapshot. One that exists is never taken again.
    type: str
    required: true
  state:
    description: V(restored) restarts the container with the snapshot's files, and deletes what was written since.
    type: str
    choices: [present, restored, absent]
    default: present
  interrupt_jobs:
    description: Allow a restore while processes run on the container's GPUs.
    type: bool
    default: false
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.lab
  - gpulab.core.lab.attributes
"""

EXAMPLES = r"""
- name: Take a snapshot before an upgrade
  gpulab.core.gpu_snapshot:
    container: mankind
    name: before-upgrade
"""

RETURN = r"""
snapshot:
  description: The snapshot.
  returned: success
  type: dict
  contains:
    container: {description: As the option., type: str}
    name: {description: As the option., type: str}
    state: {description: As the option., type: str}
    time: {description: When it was taken., type: str, sample: "2026-03-01T09:30:00Z"}
    version: {description: The container's version then., type: int}
    image: {description: The container's image then., type: str}
    size: {description: The bytes that it holds. With reflinks most are shared with the disk., type: int}
"""

from ..module_utils._ansible.keeping import SNAPSHOT, snapshot
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule(SNAPSHOT).serve(snapshot)


if __name__ == "__main__":
    main()
