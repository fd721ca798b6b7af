"""Plan a roster and apply it. One entry that fails does not keep the others from being applied."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import groupby

from .._model.entries import ContainerEntry
from .._model.errors import LabError, Unavailable
from .._model.roster import Roster
from .._model.spec import STARTED, STOPPED
from .._plan.planner import plan, with_undeclared
from .._plan.steps import ContainerStep, Failure, Plan, Step
from .containers import apply_container
from .inquiry import inquire
from .policies import departed, forget_removed, with_arrivals_spared
from .run import Run
from .volumes import apply_volume

_AT_ONCE = 4  # New containers depend on nothing but their own claims, and mostly wait for Docker.


@dataclass
class Report:
    steps: list[Step] = field(default_factory=list)  # Those that were applied, or in check mode would be.
    failures: list[Failure] = field(default_factory=list)
    long_work: list[str] = field(default_factory=list)  # What was deferred. If there is any, nothing was applied.
    touched: bool = False  # Whether a step that failed may have changed something.


def apply_roster(run: Run, roster: Roster, defer_long_work: bool = False) -> Report:
    roster = declared = with_undeclared(with_arrivals_spared(run, roster), run.ledger)
    blocked = [entry.name for entry in roster.containers if entry.name in run.blocked]
    report = Report(failures=[Failure("container", name, run.blocked[name]) for name in blocked])
    report.failures += departed(run, roster)
    roster = _without(roster, report.failures)
    findings, unpulled = inquire(run, roster, pull=run.writes and not defer_long_work)
    planned = plan(roster, run.ledger, run.host, findings)
    if not run.writes:
        run.warn(*(f"A real run would pull {image}. Check mode takes it that it can." for image in unpulled))
        report.steps += planned.steps
    elif defer_long_work and (long_work := [*(f"pull {image}" for image in unpulled), *_long_steps(planned)]):
        return Report(long_work=long_work)
    else:
        while failures := _apply_until_failure(run, planned.steps, report):
            # Later steps may have counted on what the failed one was to release.
            report.failures += failures
            roster = _without(roster, [*failures, *(step for step in report.steps if not _only_makes_way(step))])
            run.observe()
            fresh = inquire(run, roster, pull=False)[0]
            findings = replace(fresh, images=findings.images, image_faults=findings.image_faults)
            planned = plan(roster, run.ledger, run.host, findings)
    report.failures += planned.failures
    run.warn(*(warning for step in report.steps for warning in step.warnings))
    _restart_lenders(run, report)
    forget_removed(run, declared)
    return report


def _apply_until_failure(run: Run, steps: Sequence[Step], report: Report) -> list[Failure]:
    for together, group in groupby(steps, key=_is_first_version):
        alike = list(group)
        for batch in [alike] if together else [[step] for step in alike]:
            if len(batch) == 1:
                outcomes = [_apply(run, batch[0], report)]
            else:
                with ThreadPoolExecutor(_AT_ONCE) as pool:
                    outcomes = list(pool.map(lambda step: _apply(run, step, report), batch))
            report.steps += [step for step, failure in zip(batch, outcomes) if not failure]
            if any(outcomes):
                return [failure for failure in outcomes if failure]
    return []


def _apply(run: Run, step: Step, report: Report) -> Failure | None:
    if not step.changes:
        return None
    try:
        if isinstance(step, ContainerStep):
            apply_container(run, step)
        else:
            apply_volume(run, step)
    except Unavailable:
        raise
    except (LabError, OSError) as error:
        records = run.ledger.containers if isinstance(step, ContainerStep) else run.ledger.volumes
        report.touched |= records.get(step.name) != step.before
        return Failure(step.kind, step.name, str(error) if isinstance(error, LabError) else f"{step.name}: {error}")
    return None


def _restart_lenders(run: Run, report: Report) -> None:
    """One that stopped for a trade which then fell through goes back to what it was."""
    failed = {failure.name for failure in report.failures if failure.kind == "container"}
    for step in list(report.steps):
        if isinstance(step, ContainerStep) and step.makes_way and step.before and step.name in failed:
            if run.ledger.containers[step.name].state == STOPPED:
                run.observe()
                back = apply_roster(run, Roster((ContainerEntry(step.name, state=step.before.state),)))
                report.failures += back.failures


def _long_steps(planned: Plan) -> Iterator[str]:
    for step in planned.steps:
        if isinstance(step, ContainerStep) and step.after:
            if step.intent and step.intent.keep:
                yield f"copy the disk of {step.name}"
            if step.after.spec.login and step.after.state == STARTED and not step.after.sshd_ready:
                yield f"set up sshd in {step.name}"


def _is_first_version(step: Step) -> bool:
    return isinstance(step, ContainerStep) and bool(step.intent and not step.intent.source and not step.before)


def _only_makes_way(step: Step) -> bool:
    return isinstance(step, ContainerStep) and step.makes_way


def _without(roster: Roster, settled: Sequence[Step | Failure]) -> Roster:
    names = {(item.kind, item.name) for item in settled}
    return Roster(
        tuple(entry for entry in roster.containers if ("container", entry.name) not in names),
        tuple(entry for entry in roster.volumes if ("volume", entry.name) not in names),
    )
