#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_service
short_description: (Internal) Install the certificates, commands and units of the lab's etcd
description:
  - Serves the role P(gpulab.core.etcd#role).
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
options:
  ca_cert:
    description: The authority's certificate.
    type: str
  ca_key:
    description: The authority's key.
    type: str
  certificate:
    description: The host's certificate.
    type: str
  commands:
    description: Scripts for C(/usr/local/sbin), by name.
    type: dict
    default: {}
  snapshots:
    description: The text of the C(service) and the C(timer), and the C(schedule) in it.
    type: dict
  unit:
    description: The text of the member's unit.
    type: str
  start:
    description: Whether to start the member if it has data and is stopped.
    type: bool
    default: false
  state_dir:
    description: The directory that holds the member's data directory.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Install the certificates, commands and units of the lab's etcd
  gpulab.core.etcd_service:
    state_dir: /var/lib/gpulab-etcd
    certificate: "{{ certificate }}"
"""

RETURN = r"""
changes:
  description: What was done, or in check mode would be.
  type: list
  returned: success
restart:
  description: Whether the running member has older settings than those now installed.
  type: bool
  returned: success
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._etcd_role import service
from ..module_utils._etcd_role.changes import Changes
from ..module_utils._etcd_role.runner import run_module

ARGUMENTS: dict[str, Any] = {
    "ca_cert": {"type": "str"},
    "ca_key": {"type": "str", "no_log": True},
    "certificate": {"type": "str"},
    "commands": {"type": "dict", "default": {}},
    "snapshots": {"type": "dict"},
    "unit": {"type": "str"},
    "start": {"type": "bool", "default": False},
    "state_dir": {"type": "path", "required": True},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params = module.params
    service.install_credentials(changes, params["ca_cert"], params["ca_key"], params["certificate"])
    service.install_commands(changes, params["commands"])
    if params["snapshots"]:
        service.install_snapshots(changes, **params["snapshots"])
    if not params["unit"]:
        return {"restart": False}
    return {"restart": service.install_member(changes, params["unit"], params["state_dir"], params["start"])}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    run_module(module, lambda changes: work(module, changes))


if __name__ == "__main__":
    main()
