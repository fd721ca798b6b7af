# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._model.errors import LabError
from ..plugin_utils._roster_table import roster_table
from ..plugin_utils._ssh_files import update_ssh_files


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        options = self.validate_argument_spec(
            {"roster": {"type": "dict", "required": True}, "ssh_dir": {"type": "path", "required": True}}
        )[1]
        roster, directory = options["roster"], Path(options["ssh_dir"]).absolute()
        host = (task_vars or {})["inventory_hostname"]
        try:
            files = update_ssh_files(directory, host, roster["containers"], roster["undeclared"], self._task.check_mode)
        except (LabError, OSError) as error:
            return {"failed": True, "msg": f"The SSH files were not written: {error}. Check lab_ssh_dir."}
        Display().display(roster_table(host, roster, directory))
        result: dict[str, Any] = {"changed": bool(files), "files": files}
        if roster["failures"]:
            result.update(failed=True, msg="\n".join(failure["msg"] for failure in roster["failures"]))
        return result
