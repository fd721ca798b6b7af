"""The modules that keep a container's files, and go back to them."""

from __future__ import annotations

from typing import Any

from .._engine.going_back import restore_snapshot, roll_back
from .._engine.saving import save_image
from .._engine.snapshots import delete_snapshot, take_snapshot
from .._engine.views import snapshot_view
from .._model.entries import ContainerEntry
from .._model.errors import InvalidInput, LabError
from .._model.values import parse_image, parse_name
from .declaring import INTERRUPT_JOBS, ON_IMAGE_CHANGE
from .module import LabModule, Result
from .results import container_result, outcome

_REQUIRED = {"type": "str", "required": True}

SNAPSHOT: dict[str, Any] = {
    "container": _REQUIRED,
    "name": _REQUIRED,
    "state": {"type": "str", "choices": ["present", "restored", "absent"], "default": "present"},
    "interrupt_jobs": INTERRUPT_JOBS,
}
ROLLBACK: dict[str, Any] = {
    "name": _REQUIRED,
    "version": {"type": "int"},
    "files": {"type": "bool", "default": False},
    "interrupt_jobs": INTERRUPT_JOBS,
    "on_image_change": ON_IMAGE_CHANGE,
}
IMAGE: dict[str, Any] = {"container": _REQUIRED, "name": _REQUIRED, "force": {"type": "bool", "default": False}}


def snapshot(module: LabModule) -> Result:
    owner, name, state = module.params["container"], parse_name(module.params["name"]), module.params["state"]
    gone = {"container": owner, "name": name, "state": "absent"}
    with module.changing() as run:
        if state == "absent" and owner not in run.ledger.containers:
            return {"changed": run.repaired, "snapshot": gone}
        record = run.existing(owner)
        snapshots = run.storage.snapshots(record.uid)
        found = snapshots.get(name)
        if state == "absent":
            if found:
                delete_snapshot(run, record, name)
            changed, view = bool(found), gone
        elif state == "present":
            changed, view = not found, snapshot_view(owner, found or take_snapshot(run, record, name))
        elif found:
            changed = restore_snapshot(run, record, found, module.params["interrupt_jobs"])
            view = snapshot_view(owner, found)
        else:
            raise LabError(
                f"{owner} has no snapshot named {name}. Its snapshots are: {', '.join(snapshots) or 'none'}."
            )
    restart = {"restart": "this change restarts the container"} if state == "restored" else {}
    diff = {"before": {name: "present" if found else "absent"}, "after": {name: state, **restart}}
    return {
        "changed": changed or run.repaired,
        "snapshot": {**view, "state": state},
        **_if_wanted(module, changed, diff),
    }


def rollback(module: LabModule) -> Result:
    options = module.params
    request = ContainerEntry(
        options["name"], interrupt_jobs=options["interrupt_jobs"], on_image_change=options["on_image_change"]
    )
    with module.changing() as run:
        report = roll_back(run, request, options["version"], options["files"])
        return {**outcome(run, report, module._diff), "container": container_result(run, report, request.name)}


def image(module: LabModule) -> Result:
    name = parse_image(module.params["name"])
    if "@" in name:
        raise InvalidInput(f"{name!r} names a digest, which cannot be chosen. Give a tag, as in lab/vision:v1.")
    with module.changing() as run:
        saved = save_image(run, run.existing(module.params["container"]), name, module.params["force"])
    diff = {"before": {}, "after": {name: f"the files of {module.params['container']}"}}
    return {
        "changed": saved.changed or run.repaired,
        "image": {"name": name, "id": saved.id},
        **_if_wanted(module, saved.changed, diff),
    }


def _if_wanted(module: LabModule, changed: bool, diff: dict[str, Any]) -> Result:
    return {"diff": diff} if module._diff and changed else {}
