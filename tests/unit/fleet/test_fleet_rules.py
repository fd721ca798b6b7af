from __future__ import annotations

import json
from dataclasses import asdict, replace
from datetime import date, datetime, timedelta, timezone
from typing import Any

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import InvalidInput
from ansible_collections.gpulab.core.plugins.module_utils._model.fleet import Reading
from ansible_collections.gpulab.core.plugins.module_utils._model.host import Allowance, Findings, GpuProcess
from ansible_collections.gpulab.core.plugins.module_utils._model.records import ContainerRecord, Reclaim, Version
from ansible_collections.gpulab.core.plugins.module_utils._model.roster import parse_roster
from ansible_collections.gpulab.core.plugins.module_utils._model.times import (
    end_of,
    parse_duration,
    parse_expiry,
    show_duration,
    stamp,
)
from ansible_collections.gpulab.core.plugins.module_utils._plan.caps import allowance_of
from ansible_collections.gpulab.core.plugins.module_utils._plan.planner import plan
from ansible_collections.gpulab.core.plugins.module_utils._plan.readings import USAGE_DAYS
from ansible_collections.gpulab.core.plugins.module_utils._plan.reclaim import is_due
from ansible_collections.gpulab.core.plugins.module_utils._plan.steps import Plan
from fleets import NOON, host_with, member, record, sampled


@pytest.mark.parametrize(
    ("value", "parsed"),
    [
        (date(2030, 6, 30), "2030-06-30"),
        (" 2030-06-30", "2030-06-30"),
        (datetime(2030, 6, 30, 18), "2030-06-30T18:00:00Z"),
        (datetime(2030, 6, 30, 18, tzinfo=timezone(timedelta(hours=2))), "2030-06-30T16:00:00Z"),
        ("2030-06-30 18:00", "2030-06-30T18:00:00Z"),
        ("never", ""),
    ],
)
def test_an_expiry_has_one_form(value: object, parsed: str) -> None:
    assert parse_expiry(value) == parse_expiry(parsed) == parsed


@pytest.mark.parametrize("value", ["30.06.2030", "2030-02-30", 2030, 20300630, True, "9999-12-31", ["2030-06-30"]])
def test_what_is_no_date_is_refused(value: object) -> None:
    with pytest.raises(InvalidInput, match="Write it as 2030-06-30"):
        parse_expiry(value)


def test_a_day_lasts_until_its_end() -> None:
    assert stamp(end_of("2030-06-30")) == "2030-07-01T00:00:00Z"


@pytest.mark.parametrize(("value", "seconds"), [("90m", 5400), ("1h 30min", 5400), ("1.5 Days", 129600), (0, 0)])
def test_durations(value: object, seconds: int) -> None:
    assert parse_duration(value) == parse_duration(show_duration(seconds)) == seconds


@pytest.mark.parametrize("value", [12, "1,5h", "-1h", "2 months", "0h", True, "999w"])
def test_what_is_no_duration_is_refused(value: object) -> None:
    with pytest.raises(InvalidInput, match="Write"):
        parse_duration(value)


def timeline(subject: ContainerRecord, minutes: Any, cards: Any = lambda minute: {}) -> tuple[int | None, int | None]:
    """The minutes at which the warning that stands was given, and at which its cards are due."""
    last = None
    for minute in minutes:
        now = NOON + 60 * minute
        last = sampled(*host_with(subject, cards=cards(minute)), now, last, notice=600)
        last = Reading.load(json.loads(json.dumps(asdict(last))))
        watch = last.watches[subject.name]
        if is_due(watch, now):
            return round((watch.warned - NOON) / 60), minute
    return None, None


IDLER = record("x", 0, 1, idle_timeout=3600)


def test_idle_cards_are_due_after_the_timeout_and_a_warning() -> None:
    assert timeline(IDLER, range(100)) == (50, 60)


@pytest.mark.parametrize(
    "reading", [{"utilization": 3}, {"utilization": None}, {"processes": None}, {"processes": (GpuProcess(1),)}]
)
def test_one_card_in_use_or_unknown_for_one_sample_starts_the_time_again(reading: dict[str, Any]) -> None:
    assert timeline(IDLER, range(200), lambda minute: {1: reading} if minute == 55 else {}) == (106, 116)
    assert timeline(IDLER, range(200), lambda minute: {1: reading}) == (None, None)


def test_missed_samples_and_missing_cards_never_count_as_idle() -> None:
    assert timeline(IDLER, [*range(55), *range(500, 600)]) == (550, 560)
    assert timeline(record("x", 0, 99, idle_timeout=60), range(20)) == (None, None)


def test_an_expiry_gets_its_whole_notice_even_if_it_is_seen_late() -> None:
    assert timeline(record("x", 0, expires=stamp(NOON + 1800)), range(100)) == (20, 30)
    assert timeline(record("x", 0, expires="2020-01-01"), range(100)) == (0, 10)


def test_usage_is_counted_in_bounded_space() -> None:
    ledger, host = host_with(record("x", 0, 1, owner="ada"), cards={0: {"utilization": 90}})
    last = None
    for day in range(3 * USAGE_DAYS):
        last = sampled(ledger, host, NOON + day * 86400 + 60, sampled(ledger, host, NOON + day * 86400, last))
    assert last and list(last.usage.values()) == [{"ada": [120, 60]}] * USAGE_DAYS


def planned(entries: list[Any], *records: ContainerRecord, **allowances: Allowance) -> Plan:
    findings = Findings(images={"ubuntu:latest": "sha256:1"}, allowances=allowances)
    return plan(parse_roster(entries, [], defaults={"image": "ubuntu"}), *host_with(*records), findings)


@pytest.mark.parametrize(
    ("change", "cards"),
    [({}, 0), ({"env": {"A": "1"}}, 0), ({"renew": True}, 2), ({"gpus": 1}, 1), ({"idle_timeout": "2h"}, 2)],
)
def test_a_reclaim_stands_until_the_terms_change(change: dict[str, Any], cards: int) -> None:
    version = replace(IDLER.version, gpus=(), reclaim=Reclaim("idle", stamp(NOON)))
    stored = replace(IDLER, current=Version.load(json.loads(json.dumps(asdict(version)))))
    (step,) = planned([{"name": "x", "gpus": 2, "idle_timeout": "1h", **change}], stored).steps
    assert (len(step.after.version.gpus), bool(step.after.version.reclaim)) == (cards, not cards)
    assert bool(step.changes) == bool(change)


def test_a_cap_counts_other_hosts_and_what_the_same_roster_releases() -> None:
    old, ada = record("old", 0, 1, owner="ada"), Allowance(3, {"far on lab2": 1})
    new = {"name": "new", "owner": "ada", "gpus": 2}
    (failure,) = planned([new], old, ada=ada).failures
    assert "ada may hold 3 in the fleet and has 3 in other containers (far on lab2: 1, old: 2)" in failure.message
    assert not planned([new, {"name": "old", "owner": "ada", "gpus": 0}], old, ada=ada).failures


def test_a_lowered_cap_takes_nothing_but_a_new_owner_needs_room() -> None:
    old, entry = record("old", 0, 1, owner="ada"), {"name": "old", "gpus": 2, "env": {"A": "1"}}
    assert not planned([{**entry, "owner": "ada"}], old, ada=Allowance(0)).failures
    assert planned([{**entry, "owner": "bo"}], old, bo=Allowance(1)).failures


@pytest.mark.parametrize(("state", "count"), [("started", 2), ("paused", 2), ("stopped", 0), ("absent", 0)])
def test_only_cards_that_are_held_count(state: str, count: int) -> None:
    assert replace(IDLER, state=state).cards_by_owner.get("x", 0) == count


def test_a_container_that_is_on_two_hosts_during_a_move_counts_once() -> None:
    members = [member(host, record("x", 0, 1, owner="ada")) for host in ("a", "b")]
    assert sum(allowance_of("ada", 9, members).held.values()) == 2
    assert allowance_of("ada", 9, members, without=["uid-x"]).held == {}
