#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: lab_report
short_description: (Internal) Write each owner's SSH files on the controller, and show who has what
description:
  - Serves the role P(gpulab.core.lab#role). Fails if the roster has entries that were not applied.
options:
  roster:
    description: The result of M(gpulab.core.gpu_roster).
    type: dict
    required: true
  ssh_dir:
    description: Gets a directory for each owner, with C(ssh_config) and C(known_hosts).
    type: path
    required: true
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
"""

EXAMPLES = r"""
- name: Report on a roster
  gpulab.core.lab_report:
    roster: "{{ applied }}"
    ssh_dir: .lab-ssh
"""

RETURN = r"""
files:
  description: The files that changed.
  returned: always
  type: list
  elements: str
"""
