#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_host_key
short_description: (Internal) Make the host's etcd key and return its public half
description:
  - Serves the role P(gpulab.core.etcd#role).
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
options: {}
"""

EXAMPLES = r"""
- name: Make the host's etcd key and return its public half
  gpulab.core.etcd_host_key:
"""

RETURN = r"""
public_key:
  description: As PEM. Empty in check mode if there is no key yet.
  type: str
  returned: success
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._etcd_role.changes import Changes
from ..module_utils._etcd_role.runner import run_module
from ..module_utils._etcd_role.service import public_key

ARGUMENTS: dict[str, Any] = {}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    return {"public_key": public_key(changes)}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    run_module(module, lambda changes: work(module, changes))


if __name__ == "__main__":
    main()
