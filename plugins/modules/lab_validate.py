#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: lab_validate
short_description: (Internal) Check a host's variables on the controller
description:
  - Serves the playbook C(gpulab.core.validate).
options:
  hosts:
    description: The names that the hosts of the inventory have in etcd.
    type: list
    elements: str
    required: true
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
"""

EXAMPLES = r"""
- name: Check this host's variables
  gpulab.core.lab_validate:
    hosts: [lab1, lab2]
"""

RETURN = r"""
# It fails with every problem in its message.
"""
