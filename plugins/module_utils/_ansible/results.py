"""A report of the engine as a task's result and diff."""

from __future__ import annotations

from typing import Any

from .._engine.applying import Report
from .._engine.run import Run
from .._engine.views import container_view, volume_view
from .._model.records import ContainerRecord, VolumeRecord
from .._model.spec import PRESENT, shown
from .._plan.steps import ContainerStep, Step
from .module import Result


def outcome(run: Run, report: Report, diff: bool) -> Result:
    changed = [step for step in report.steps if step.changes]
    result: Result = {"changed": bool(changed) or report.touched or run.repaired}
    if diff:
        result["diff"] = [_diff(run, step) for step in changed]
    if report.failures:
        result.update(failed=True, msg="\n".join(failure.message for failure in report.failures))
    return result


def container_result(run: Run, report: Report, name: str) -> dict[str, Any]:
    steps = [step for step in report.steps if isinstance(step, ContainerStep) and step.name == name]
    record = steps[-1].after if steps and not run.writes else run.ledger.containers.get(name)
    return {
        **container_view(run, name, record),
        "changes": [change for step in steps for change in step.changes],
        "restarted": any(step.restarts for step in steps),
    }


def volume_result(run: Run, report: Report, name: str, measure: bool) -> dict[str, Any]:
    steps = [step for step in report.steps if not isinstance(step, ContainerStep) and step.name == name]
    record = steps[-1].after if steps and not run.writes else run.ledger.volumes.get(name)
    return {**volume_view(run, name, record, measure), "changes": [change for step in steps for change in step.changes]}


def _diff(run: Run, step: Step) -> dict[str, Any]:
    after = {**_described(run, step.after), "changes": list(step.changes)}
    header = f"{step.kind} {step.name}"
    restarts = isinstance(step, ContainerStep) and step.restarts
    if restarts:
        after["restart"] = "this change restarts the container"
    return {
        "before_header": header,
        "after_header": f"{header} (restarts)" if restarts else header,
        "before": _described(run, step.before),
        "after": after,
    }


def _described(run: Run, record: ContainerRecord | VolumeRecord | None) -> dict[str, Any]:
    if not record:
        return {"state": "absent"}
    if isinstance(record, VolumeRecord):
        return {**shown(record.spec), "state": PRESENT, "version": record.version}
    view = container_view(run, record.name, record)
    return {
        **shown(record.spec),
        "state": record.state,
        "docker_name": record.docker_name,
        "cards": [f"{card['index']}: {card['uuid']}" for card in view["gpus"]],
        "host_ports": view["ports"],
    }
