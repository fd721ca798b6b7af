"""One tick of the timer: finish interrupted work, read the cards, warn, take cards back, and publish."""

from __future__ import annotations

import shutil
import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from .._model.entries import ContainerEntry
from .._model.errors import LabError
from .._model.fleet import Member, Reading, Watch
from .._model.records import ContainerRecord, Reclaim
from .._model.roster import Roster
from .._model.times import stamp
from .._plan.guards import check_idle
from .._plan.readings import next_reading
from .._plan.reclaim import IDLE, is_active, is_due, notice_for
from .._system import webhook
from .._system.config import Config
from .._system.lock import Busy
from .._system.logins import Login
from .._system.timer_settings import TimerSettings
from . import session
from .applying import apply_roster
from .run import Run

_MAX_UNSENT = 50


def sample(config: Config, settings: TimerSettings) -> tuple[Member, list[str]]:
    """Returns this host as it was published, and what an admin should know."""
    with ExitStack() as stack:
        try:
            run = stack.enter_context(session.changing(config, patience=0))
        except Busy:  # It still reads, so that a long pull does not make the host look gone.
            run = session.reading(config)
        last = run.fleet.reading()
        reading = next_reading(_blank(run, settings), last, run.ledger, run.host, settings.notice)
        watches, events = dict(reading.watches), []
        for name, watch in reading.watches.items():
            earlier = last.watches.get(name) if last else None
            if watch.reason and (not earlier or (earlier.reason, earlier.warned) != (watch.reason, watch.warned)):
                events.append(_event(run, "warning", run.ledger.containers[name], watch))
            elif run.writes and name not in run.blocked and is_due(watch, reading.time):
                watches[name] = _reclaim(run, name, watch, reading.time)
                if run.ledger.containers[name].version.reclaim:
                    events.append(_event(run, "reclaimed", run.ledger.containers[name], watches.pop(name)))
        for name, record in run.ledger.containers.items():
            Login(record.uid).announce(notice_for(record, watches.get(name)))
        unsent = (*reading.unsent, *events)[-_MAX_UNSENT:] if settings.webhook_url else ()
        reading = replace(reading, watches=watches, unsent=unsent)
        run.fleet.save_reading(reading)
    run.warn(*(event["text"] for event in events))
    return Member(config.host, run.ledger, _deliver(run, reading, settings.webhook_url)), run.warnings


def _blank(run: Run, settings: TimerSettings) -> Reading:
    """Sizes come from quotas only. Without them they would take a walk through every file, at every tick."""
    space = shutil.disk_usage(run.engine.root)
    disks, volumes = {}, {}
    for name, record in run.ledger.containers.items() if not run.disk_quotas.fault else ():
        container = run.host.containers.get(record.docker_id)
        try:
            if container and (usage := run.disk_quotas.usage(run.layer(container).upper)):
                disks[name] = usage.used
        except LabError as error:
            run.warn(str(error))
    for name in run.host.stored_volumes:
        if usage := run.volume_quotas.usage(run.storage.volume_data(name)):
            volumes[name] = usage.used
    return Reading(
        time.time(),
        settings.interval,
        run.config.address,
        disk_used=space.used,
        disk_total=space.total,
        disks=disks,
        volumes=volumes,
    )


def _reclaim(run: Run, name: str, watch: Watch, now: float) -> Watch:
    """Returns the watch to go on with if the cards could not be taken."""
    run.observe()  # Earlier reclaims took time, in which a job may have started.
    try:
        container = run.container_of(run.existing(name))
        check_idle(name, container, run.host, "take them yourself with gpus: 0 and interrupt_jobs: true")
        cards = [run.host.gpus.card(uuid) for uuid in run.existing(name).version.gpus]
        if any(not card or card.processes is None for card in cards):
            raise LabError("One of its cards does not tell whether a job runs on it.")
        if watch.reason == IDLE and any(is_active(card) is not False for card in cards):
            raise LabError("Its cards are no longer known to be idle.")
    except LabError as error:
        run.warn(f"{name} keeps its GPUs for now. {error}")
        return watch
    entry = ContainerEntry(name, state=container.state, reclaim=Reclaim(watch.reason, stamp(now)))
    failures = apply_roster(run, Roster((entry,))).failures
    run.warn(*(failure.message for failure in failures))
    # A failed attempt may have restarted it, so the next one waits for a whole new notice.
    return Watch(watch.subject) if failures else watch


def _event(run: Run, kind: str, record: ContainerRecord, watch: Watch) -> dict[str, Any]:
    owner = record.spec.owner or record.name
    return {
        "format": 1,
        "event": kind,
        "reason": watch.reason,
        "host": run.host.name,
        "container": record.name,
        "owner": owner,
        "deadline": stamp(watch.deadline),
        "text": f"{run.host.name}: {notice_for(record, watch)}",
    }


def _deliver(run: Run, reading: Reading, url: str) -> Reading:
    """In order. What the webhook does not take is offered again at the next tick."""
    unsent = list(reading.unsent)
    try:
        while unsent:
            webhook.post(url, unsent[0])
            del unsent[0]
    except LabError as error:
        run.warn(str(error))
    if len(unsent) != len(reading.unsent):
        reading = replace(reading, unsent=tuple(unsent))
        run.fleet.save_reading(reading)
    return reading
