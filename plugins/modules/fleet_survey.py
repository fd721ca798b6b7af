#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_survey
short_description: (Internal) Say what room a host has for containers of the fleet
description:
  - Serves the role P(gpulab.core.lab#role).
  - Plans what is already bound to the host, changes nothing, and returns what would be left.
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
  - gpulab.core.lab
  - gpulab.core.lab.reading
  - gpulab.core.lab.declaration
"""

EXAMPLES = r"""
- name: See what room this host has
  gpulab.core.fleet_survey:
    fleet_containers: "{{ lab_fleet_containers }}"
"""

RETURN = r"""
room:
  description: What M(gpulab.core.fleet_place) needs to know of this host.
  returned: success
  type: dict
"""

from ..module_utils._ansible.fleet import SURVEY, fleet_survey
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule(SURVEY).serve(fleet_survey)


if __name__ == "__main__":
    main()
