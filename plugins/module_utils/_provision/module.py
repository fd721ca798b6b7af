"""The main function that the provisioning modules share."""

from __future__ import annotations

import fcntl
import os
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .._model.errors import LabError
from .report import Refused, Report

_LOCK = "/run/gpulab-provision.lock"


@contextmanager
def _only_run() -> Iterator[None]:
    """A module goes on after Ctrl-C on the controller, so the next run may meet it halfway through a copy."""
    with open(_LOCK, "wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise LabError("Another run is still provisioning this host. Let it finish, and run again.") from error
        yield


def run_module(
    module: AnsibleModule, provision: Callable[[Mapping[str, Any], Report, bool], Mapping[str, Any]]
) -> None:
    """In check mode a provisioning module is its role's preflight: it fails with every unmet need in `problems`."""
    os.umask(0o022)
    report = Report()
    result: dict[str, Any] = {}
    try:
        with nullcontext() if module.check_mode or os.geteuid() else _only_run():
            result.update(provision(module.params, report, module.check_mode))
    except Refused:
        pass  # The report has the reasons.
    except (LabError, OSError) as error:
        report.refuse(str(error))

    for warning in report.warnings:
        module.warn(f"{socket.gethostname()}: {warning}")  # Ansible shows a warning without its host.
    result.update(changed=bool(report.changes), changes=report.changes, problems=report.problems)
    if report.problems:
        module.fail_json(msg="\n".join(report.problems), **result)
    if report.changes:
        result["diff"] = {"prepared": "\n".join(report.changes)}
    module.exit_json(**result)
