#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_move
short_description: (Internal) Do one step of moving a container to another host
description:
  - Serves the playbook C(gpulab.core.move).
options:
  step:
    description: V(locate) and V(receive) run on the target, and V(send) and V(settle) on the source.
    type: str
    required: true
    choices: [locate, send, receive, settle]
  name:
    description: The container.
    type: str
    required: true
  peer:
    description: What the step before returned as RV(peer).
    type: dict
    default: {}
  source:
    description: The host that it is on, if several have a container of this name.
    type: str
    default: ""
  address:
    description: Where the target reaches the source. If empty, where people reach it.
    type: str
    default: ""
  port:
    description: The port on which the source waits for the target, or V(0) for any.
    type: int
    default: 0
  interrupt_jobs:
    description: Move it even while processes run on its GPUs.
    type: bool
    default: false
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
  - gpulab.core.lab
  - gpulab.core.lab.running
"""

EXAMPLES = r"""
- name: Find the container
  gpulab.core.fleet_move:
    step: locate
    name: vision
"""

RETURN = r"""
peer:
  description: What the other host needs to know. It holds no secret.
  returned: from V(locate) and V(send)
  type: dict
source:
  description: The host that the container comes from.
  returned: from V(locate)
  type: str
copies:
  description: Whether anything is left to copy.
  returned: from V(locate)
  type: bool
container:
  description: As in M(gpulab.core.gpu_container).
  returned: from V(receive), except in check mode
  type: dict
"""

from ..module_utils._ansible.module import LabModule
from ..module_utils._ansible.moving import MOVE, move


def main() -> None:
    LabModule(MOVE).serve(move)


if __name__ == "__main__":
    main()
