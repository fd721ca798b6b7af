"""The rules for one container: nothing, a change in place, or its next version."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

from .._model.entries import ContainerEntry
from .._model.errors import LabError
from .._model.host import Findings, Host
from .._model.records import BLANK, COPY, HANDOVER, ContainerRecord, Intent, Kept, Version, docker_name
from .._model.spec import STARTED, STOPPED, changed_options
from . import guards
from .cards import card_warnings, cards_for, nodes_have_shifted
from .drift import drift_of
from .holdings import Holdings
from .ports import ports_for
from .reclaim import reclaim_for
from .steps import ContainerStep
from .vfs import adopted_overrides, environment_has_shifted, vfs_for
from .wishes import Wish

UNDECLARED_REMEDY = "declare it with the state that you want"


def plan_removal(entry: ContainerEntry, record: ContainerRecord | None, host: Host) -> ContainerStep:
    if record and entry.undeclared and record.docker_id in host.containers:
        guards.check_idle(entry.name, host.containers[record.docker_id], host, UNDECLARED_REMEDY)
    return ContainerStep(entry, record, None, ("removed",) if record else ())


def plan_container(
    wish: Wish, host: Host, findings: Findings, holdings: Holdings, volumes: Collection[str]
) -> ContainerStep:
    """Raises LabError if the wish cannot be met."""
    entry, spec, current = wish.entry, wish.spec, wish.current
    image_id, disk = _image_and_disk(wish, findings)
    ports = ports_for(wish, host, holdings)
    starts = wish.state != STOPPED and (entry.restart or not wish.live)
    rebuild = (
        not current
        or bool(entry.rollback)
        or current.spec.needs_rebuild_for(spec)
        or (image_id, ports) != (current.image_id, current.ports)
        or _secrets_differ(wish)
        or (starts and (nodes_have_shifted(wish, host) or environment_has_shifted(wish, host)))
    )
    reclaim = reclaim_for(wish)
    cards = () if reclaim else cards_for(wish, host, holdings, rebuild or entry.restart)
    rebuild = rebuild or bool(current and cards != current.gpus)
    vfs = () if reclaim else vfs_for(wish, host, holdings, cards, rebuild or entry.restart)
    rebuild = rebuild or bool(current and vfs != current.vfs)
    restarts = wish.live and wish.state != STOPPED and (rebuild or entry.restart)

    if rebuild or starts:
        guards.check_mounts(wish, host, findings, volumes)
        guards.check_room(wish.name, host)
        guards.check_fabric(wish.name, () if wish.state == STOPPED else vfs, host)
    if wish.source and entry.undeclared:
        guards.check_idle(wish.name, wish.source, host, UNDECLARED_REMEDY)
    elif wish.source and restarts and not entry.interrupt_jobs:
        guards.check_idle(wish.name, wish.source, host)
    guards.check_limits(wish, host, findings)
    usage = findings.disks.get(wish.name) if disk == HANDOVER else None
    warnings = guards.check_size(wish.name, spec.disk_size, spec.quota, usage, findings.disk_quota_fault)
    warnings += card_warnings(wish, host, cards) + (guards.covered_volumes(wish) if rebuild else [])
    warnings += adopted_overrides(wish, host, vfs) if rebuild else []

    version = Version(_number(wish, rebuild), spec, image_id, cards, ports, reclaim, vfs)
    changes = _changes(wish, version, host, findings)
    record = replace(wish.record or ContainerRecord(wish.name, uid=""), state=wish.state, current=version)
    intent = _intent(wish, version, disk, changes, host) if rebuild else None
    if intent and intent.keep and current:
        record = replace(record, kept=(*record.kept, Kept(current.number, intent.source)))
    surplus = record.surplus
    changes += tuple(f"kept version {kept.number} removed" for kept in surplus)
    record = replace(record, kept=record.kept[len(surplus) :])
    return ContainerStep(entry, wish.record, record, changes, intent, restarts, wish.secrets, tuple(warnings))


def _image_and_disk(wish: Wish, findings: Findings) -> tuple[str, str]:
    entry = wish.entry
    had = wish.current.image_id if wish.current else wish.source.image_id if wish.source else None
    if entry.rollback and entry.rollback.files_of:
        return entry.rollback.image_id, COPY
    if wish.wants_other_image and wish.spec.image in findings.image_faults:
        raise LabError(f"{wish.name} needs the image {wish.spec.image}, {findings.image_faults[wish.spec.image]}")
    looked_up = findings.images[wish.spec.image] if wish.wants_other_image else had or ""
    image_id = entry.rollback.image_id if entry.rollback else looked_up
    if had is None:
        return image_id, BLANK
    if image_id == had or entry.on_image_change == "keep_files":
        return image_id, HANDOVER
    if entry.on_image_change == "reset":
        return image_id, BLANK
    raise LabError(
        f"The files of {wish.name} were written on top of another image than the one that {wish.spec.image} names "
        "now. Set on_image_change: keep_files to lay them over the new image, or reset to delete them."
    )


def _secrets_differ(wish: Wish) -> bool:
    return bool(wish.source and wish.source.secrets(wish.spec.secret_env) != wish.secrets)


def _number(wish: Wish, rebuild: bool) -> int:
    if wish.current:
        return wish.current.number + rebuild
    # An adopted name-3 goes on as name-4.
    numbered = re.fullmatch(rf"{re.escape(wish.name)}-([0-9]{{1,9}})", wish.source.name if wish.source else "")
    return int(numbered[1]) + 1 if numbered else 0


def _intent(wish: Wish, version: Version, disk: str, changes: tuple[str, ...], host: Host) -> Intent:
    name = docker_name(wish.name, version.number)
    if host.container_named(name):
        remedy = "Rename that one" if wish.source else f"Take it over with adopt: {name}, or choose another name"
        raise LabError(
            f"{wish.name} needs the Docker name {name}, which another container on {host.name} has. {remedy}."
        )
    if disk != BLANK:
        guards.check_storage(wish.name, host)
    return Intent(
        target=version,
        state=wish.state,
        disk=disk,
        source=wish.source_id,
        # One whose cards may have gone to another must not be started by an undo.
        source_state=wish.source.state if wish.source and (wish.holds_cards or not wish.record) else STOPPED,
        keep=bool(wish.current and wish.source and wish.spec.keep_versions),
        changes=changes,
    )


def _changes(wish: Wish, version: Version, host: Host, findings: Findings) -> tuple[str, ...]:
    entry, record, current = wish.entry, wish.record, wish.current
    if not record or not current:
        return (f"adopted from {entry.adopt}" if entry.adopt else "created",)
    changes = list(changed_options(current.spec, wish.spec))
    named = {change.partition(":")[0] for change in changes}
    for name, differs in (
        ("secret_env", _secrets_differ(wish)),
        ("image", version.image_id != current.image_id),
        ("gpus", version.gpus != current.gpus),
        ("rdma", version.vfs != current.vfs),
        ("ports", version.ports != current.ports),
    ):
        changes += [name] if differs and name not in named else []
    changes += [f"state: {record.state} -> {wish.state}"] if record.state != wish.state else []
    changes += [f"rolled back to version {entry.rollback.version}"] if entry.rollback else []
    if version.reclaim != current.reclaim:
        changes.append(f"cards taken back: {version.reclaim.reason}" if version.reclaim else "renewed")
    changes += ["restarted"] if entry.restart else []
    # Said only when nothing else changes, since a login is checked after every change.
    changes += (
        ["sshd set up"] if not changes and wish.spec.login and wish.state == STARTED and not record.sshd_ready else []
    )
    changes += [f"repaired: {drift}" for drift in drift_of(record, host, findings)]
    return tuple(changes or (["device nodes"] if version.number != current.number else []))
