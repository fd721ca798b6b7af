#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_member
short_description: (Internal) Start, restore, join, restart or retire this host's etcd member
description:
  - Serves the role P(gpulab.core.etcd#role).
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
options:
  host:
    description: This host's part of the result of P(gpulab.core.etcd_plan#filter).
    type: dict
    required: true
  lineage:
    description: The cluster's identity and generation.
    type: dict
    required: true
  endpoints:
    description: Where to look for the cluster.
    type: list
    elements: str
    required: true
  remove:
    description: The IDs of members to remove.
    type: list
    elements: str
    default: []
  restart:
    description: Whether the member has new settings to pick up.
    type: bool
    default: false
  snapshot:
    description: What a new cluster starts from. A path, a file name, V(latest) or V(none).
    type: str
    default: none
  snapshot_dir:
    description: Where snapshots are kept.
    type: path
    required: true
  state_dir:
    description: The directory that holds the member's data directory.
    type: path
    required: true
  timeout:
    description: Seconds to wait for each step.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Start, restore, join, restart or retire this host's etcd member
  gpulab.core.etcd_member:
    host: "{{ plan.hosts.lab1 }}"
    lineage: "{{ plan.lineage }}"
    endpoints: "{{ plan.endpoints }}"
    snapshot_dir: /var/backups/gpulab-etcd
    state_dir: /var/lib/gpulab-etcd
    timeout: 120
"""

RETURN = r"""
changes:
  description: What was done, or in check mode would be.
  type: list
  returned: success
deferred:
  description: What had to be left for a later run.
  type: list
  returned: success
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._etcd_role.changes import Changes
from ..module_utils._etcd_role.member import LocalMember, find_snapshot
from ..module_utils._etcd_role.membership import FOUND, JOIN, KEEP
from ..module_utils._etcd_role.model import Lineage, Member
from ..module_utils._etcd_role.records import DataDirectory
from ..module_utils._etcd_role.runner import run_module

ARGUMENTS: dict[str, Any] = {
    "host": {"type": "dict", "required": True},
    "lineage": {"type": "dict", "required": True},
    "endpoints": {"type": "list", "elements": "str", "required": True},
    "remove": {"type": "list", "elements": "str", "default": []},
    "restart": {"type": "bool", "default": False},
    "snapshot": {"type": "str", "default": "none"},
    "snapshot_dir": {"type": "path", "required": True},
    "state_dir": {"type": "path", "required": True},
    "timeout": {"type": "int", "required": True},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params, host = module.params, module.params["host"]
    member = LocalMember(
        me=Member(host["name"], host["peer_url"], host["client_url"]),
        address=host["address"],
        lineage=Lineage(**params["lineage"]),
        endpoints=params["endpoints"],
        data=DataDirectory(params["state_dir"]),
        timeout=params["timeout"],
        changes=changes,
    )
    if host["action"] == FOUND:
        empty = params["snapshot"] == "none"
        member.found(None if empty else find_snapshot(params["snapshot"], params["snapshot_dir"]), host["programs"])
    elif host["action"] == JOIN:
        member.join(params["remove"])
    elif host["action"] == KEEP:
        member.keep(params["remove"], params["restart"], host["had_quorum"], host["degraded"])
    else:
        member.leave(params["remove"])
    for warning in member.warnings:
        module.warn(warning)
    return {"deferred": member.warnings}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    run_module(module, lambda changes: work(module, changes))


if __name__ == "__main__":
    main()
