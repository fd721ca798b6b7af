#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_report
short_description: (Internal) Print the fleet and write its page
description:
  - Serves the playbook C(gpulab.core.status), and runs on the controller.
options:
  fleet:
    description: What M(gpulab.core.gpu_fleet_info) returned.
    type: dict
    required: true
  page:
    description: The HTML file to write.
    type: path
    required: true
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
"""

EXAMPLES = r"""
- name: Show the fleet
  gpulab.core.fleet_report:
    fleet: "{{ fleet }}"
    page: status.html
"""

RETURN = r"""
page:
  description: The page's absolute path.
  returned: success
  type: str
"""
