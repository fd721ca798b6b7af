# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
notes:
  - B(This is not a public interface.) It may change or go in any release. Use the role or playbook that it serves.
"""

    PROVISIONING = r"""
options: {}
attributes:
  check_mode:
    description: Lists the changes and every unmet need, and changes nothing.
    support: full
  diff_mode:
    description: Lists the changes in words.
    support: full
"""
