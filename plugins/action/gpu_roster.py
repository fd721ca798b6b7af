# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

import gc
from typing import Any

from ansible.plugins.action import normal


class ActionModule(normal.ActionModule):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        """Ansible parses every file that it ships, and Python would search each syntax tree for cycles in vain."""
        gc.disable()
        try:
            return dict(super().run(tmp, task_vars))
        finally:
            gc.enable()
