#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: provision_sriov
short_description: (Internal) Make SR-IOV virtual functions for containers
description:
  - Serves the role P(gpulab.core.sriov#role).
  - Creates the VFs now and at every boot, and gives Docker the runtime that attaches them. Docker is not restarted.
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
  - gpulab.core.internal.provisioning
options:
  host:
    description: This host's name in O(fleet). The MACs are derived from it.
    type: str
    required: true
  pfs:
    description: The role's C(sriov_pfs).
    type: raw
    required: true
  fleet:
    description: The C(sriov_pfs) of every host, by name.
    type: dict
    default: {}
  netns_mode:
    description: Whether an RDMA device is visible in every network namespace, or in one.
    type: str
    choices: [keep, shared, exclusive]
    default: keep
"""

EXAMPLES = r"""
- name: Make SR-IOV virtual functions for containers
  gpulab.core.provision_sriov:
    host: lab1
    pfs:
      - name: ens1f0np0
        vfs: 16
        subnet: 10.1.0.0/24
        addresses: 10.1.0.16-10.1.0.31
"""

RETURN = r"""
changes:
  description: What was changed, or would be in check mode. After a failure, what was begun.
  type: list
  elements: str
  returned: always
problems:
  description: The unmet needs that made the module fail, each with its fix.
  type: list
  elements: str
  returned: always
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._provision.module import run_module
from ..module_utils._provision.sriov_setup import provision

ARGUMENTS = {
    "host": {"type": "str", "required": True},
    "pfs": {"type": "raw", "required": True},
    "fleet": {"type": "dict", "default": {}},
    "netns_mode": {"type": "str", "choices": ["keep", "shared", "exclusive"], "default": "keep"},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENTS, supports_check_mode=True), provision)


if __name__ == "__main__":
    main()
