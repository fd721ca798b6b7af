"""The ending that the etcd role's modules share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .._model.errors import LabError
from .changes import Changes


def run_module(module: AnsibleModule, work: Callable[[Changes], dict[str, Any]]) -> None:
    changes = Changes(module.check_mode)
    try:
        result = work(changes)
    except (LabError, OSError) as error:
        module.fail_json(msg=str(error), changed=bool(changes.done), changes=changes.done)
    else:
        module.exit_json(changed=bool(changes.done), changes=changes.done, diff=changes.diff, **result)
