#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_client
short_description: (Internal) Tell the host's modules where etcd is
description:
  - Serves the role P(gpulab.core.etcd#role).
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
options:
  endpoints:
    description: Where to look for the cluster.
    type: list
    elements: str
    required: true
  host:
    description: This host's part of the result of P(gpulab.core.etcd_plan#filter). Omitted for an external etcd.
    type: dict
  lineage:
    description: The cluster's identity and generation. Omitted for an external etcd.
    type: dict
  members_change:
    description: Whether this run changes the member list, which check mode cannot see for itself.
    type: bool
    default: false
  ca_cert:
    description: The certificate of an external etcd's authority.
    type: path
  client_cert:
    description: The certificate to present to an external etcd.
    type: path
  client_key:
    description: The key of O(client_cert).
    type: path
  timeout:
    description: Seconds to wait for the lab's own cluster.
    type: int
    default: 120
"""

EXAMPLES = r"""
- name: Tell the host's modules where etcd is
  gpulab.core.etcd_client:
    endpoints: ["https://etcd1.example.org:2379"]
"""

RETURN = r"""
changes:
  description: What was done, or in check mode would be.
  type: list
  returned: success
endpoints:
  description: The endpoints in the order in which modules try them.
  type: list
  returned: success
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._etcd_role.changes import Changes
from ..module_utils._etcd_role.client import use_external_cluster, use_own_cluster
from ..module_utils._etcd_role.model import Lineage
from ..module_utils._etcd_role.runner import run_module

ARGUMENTS: dict[str, Any] = {
    "endpoints": {"type": "list", "elements": "str", "required": True},
    "host": {"type": "dict"},
    "lineage": {"type": "dict"},
    "members_change": {"type": "bool", "default": False},
    "ca_cert": {"type": "path"},
    "client_cert": {"type": "path"},
    "client_key": {"type": "path", "no_log": True},  # Someone may paste the key in place of its path.
    "timeout": {"type": "int", "default": 120},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params, host = module.params, module.params["host"]
    if module.check_mode and params["members_change"]:
        changes.note("update the endpoints")
    if host:
        lineage, timeout = Lineage(**params["lineage"]), 0 if module.check_mode else params["timeout"]
        endpoints = use_own_cluster(changes, params["endpoints"], lineage, host["name"], host["address"], timeout)
    else:
        paths = (params[name] or None for name in ("ca_cert", "client_cert", "client_key"))
        endpoints = use_external_cluster(changes, params["endpoints"], *paths)
    return {"endpoints": endpoints}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    run_module(module, lambda changes: work(module, changes))


if __name__ == "__main__":
    main()
