#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_survey
short_description: (Internal) Report what a host knows of the lab's etcd
description:
  - Serves the role P(gpulab.core.etcd#role).
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
options:
  configured_address:
    description: The address chosen in the inventory, if any.
    type: str
  inventory_address:
    description: The name or address that Ansible connects to.
    type: str
    required: true
  client_port:
    description: etcd's port for clients.
    type: int
    required: true
  peer_port:
    description: etcd's port for other members.
    type: int
    required: true
  tls:
    description: Whether etcd uses TLS.
    type: bool
    required: true
  state_dir:
    description: The directory that holds the member's data directory.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Report what a host knows of the lab's etcd
  gpulab.core.etcd_survey:
    inventory_address: lab1
    client_port: 2379
    peer_port: 2380
    tls: true
    state_dir: /var/lib/gpulab-etcd
"""

RETURN = r"""
survey:
  description: The host's address, data, certificates and programs, and the members that it sees.
  type: dict
  returned: success
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._etcd_role.changes import Changes
from ..module_utils._etcd_role.runner import run_module
from ..module_utils._etcd_role.survey import survey

ARGUMENTS: dict[str, Any] = {
    "configured_address": {"type": "str"},
    "inventory_address": {"type": "str", "required": True},
    "client_port": {"type": "int", "required": True},
    "peer_port": {"type": "int", "required": True},
    "tls": {"type": "bool", "required": True},
    "state_dir": {"type": "path", "required": True},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    return {"survey": asdict(survey(**module.params))}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    run_module(module, lambda changes: work(module, changes))


if __name__ == "__main__":
    main()
