# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._inventory_check import misdeclared, misspelt, mistyped, miswired

_ROLES = Path(__file__).parents[2] / "roles"


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        hosts = self.validate_argument_spec({"hosts": {"type": "list", "elements": "str", "required": True}})[1][
            "hosts"
        ]
        options, defaults = self._role_variables()
        variables = {**defaults, **(task_vars or {})}
        templar = self._templar.copy_with_new_env(available_variables=variables)
        values = templar.template({name: variables[name] for name in options if name in variables})

        problems = (
            misspelt(variables, options) + mistyped(values, options) + misdeclared(values, hosts) + miswired(values)
        )
        if problems:
            return {"failed": True, "msg": "\n".join(problems)}
        return {"changed": False}

    def _role_variables(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The argument specs and the defaults of all roles."""
        options, defaults = {}, {}
        for specs in sorted(_ROLES.glob("*/meta/argument_specs.yml")):
            options.update(self._loader.load_from_file(str(specs))["argument_specs"]["main"]["options"])
        for path in sorted(_ROLES.glob("*/defaults/main.yml")):
            defaults.update(self._loader.load_from_file(str(path), trusted_as_template=True))
        return options, defaults
