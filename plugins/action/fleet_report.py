# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._cli.status import status_text
from ..module_utils._system.files import write_atomically
from ..plugin_utils._fleet_page import fleet_page


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        options = self.validate_argument_spec(
            {"fleet": {"type": "dict", "required": True}, "page": {"type": "path", "required": True}}
        )[1]
        page = Path(options["page"]).resolve()
        Display().display(status_text(options["fleet"]))
        if not self._task.check_mode:
            try:
                write_atomically(page, fleet_page(options["fleet"]).encode(), 0o644)
            except OSError as error:
                return {"failed": True, "msg": f"{page} was not written: {error.strerror}. Set another status_page."}
            Display().display(f"\nThe same as a page: {page}")
        return {"changed": False, "page": str(page)}
