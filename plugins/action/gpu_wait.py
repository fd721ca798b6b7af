# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

import time
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        began = time.monotonic()
        while True:
            look = self._execute_module("gpulab.core.gpu_wait", self._task.args, task_vars=task_vars)
            if look.get("failed"):
                return dict(look)
            if "outcome" in look:
                result = dict(look["outcome"])
                for warning in result.pop("warnings", ()):
                    Display().warning(warning if isinstance(warning, str) else warning["event"]["msg"])
                return {key: value for key, value in result.items() if key not in ("invocation", "exception")}
            host = (task_vars or {}).get("inventory_hostname")
            Display().display(f"{host}: {look['progress'] or 'working'} ({time.monotonic() - began:.0f} s)")
