"""A roster is planned as a whole: volumes first, releases before claims, and volumes deleted last."""

from __future__ import annotations

from dataclasses import replace

from .._model.entries import ContainerEntry
from .._model.errors import LabError, Shortage
from .._model.host import Findings, Host
from .._model.ports import host_socket
from .._model.records import Ledger, port_claim
from .._model.roster import Roster
from .._model.spec import ABSENT, STOPPED
from .caps import check_cap
from .holdings import Holdings
from .steps import ContainerStep, Failure, Plan, Step
from .versions import plan_container, plan_removal
from .volumes import plan_volume, plan_volume_removal, users_of
from .wishes import Wish, resolve


def with_undeclared(roster: Roster, ledger: Ledger) -> Roster:
    """Add an entry for each container that the roster leaves out, if those are to stop or go."""
    if roster.undeclared == "keep":
        return roster
    state = STOPPED if roster.undeclared == "stop" else ABSENT
    others = sorted(ledger.containers.keys() - {entry.name for entry in roster.containers} - roster.spared)
    entries = tuple(ContainerEntry(name, state=state, undeclared=True) for name in others)
    return Roster(roster.containers + entries, roster.volumes)


def plan(roster: Roster, ledger: Ledger, host: Host, findings: Findings) -> Plan:
    planner = _Planner(ledger, host, findings)
    planner.add_volumes(roster)
    planner.add_containers(roster)
    planner.remove_volumes(roster)
    return Plan(tuple(planner.steps), tuple(planner.failures))


class _Planner:
    """The steps so far, and the host as they would leave it."""

    def __init__(self, ledger: Ledger, host: Host, findings: Findings) -> None:
        self.ledger, self.host, self.findings = ledger, host, findings
        self.records = dict(ledger.containers)
        self.holdings = Holdings.of(ledger, host)
        # Docker would make an empty volume in place of one that it does not know.
        self.volumes = {name for name in host.stored_volumes if host.docker_volumes.get(name)}
        self.steps: list[Step] = []
        self.failures: list[Failure] = []

    def add_volumes(self, roster: Roster) -> None:
        for entry in roster.volumes:
            if entry.state != ABSENT:
                try:
                    self.steps.append(plan_volume(entry, self.ledger.volumes.get(entry.name), self.host, self.findings))
                    self.volumes.add(entry.name)
                except LabError as error:
                    self.failures.append(Failure("volume", entry.name, str(error)))

    def remove_volumes(self, roster: Roster) -> None:
        staying = {kept.docker_id for record in self.records.values() for kept in record.kept}
        ours = {container.id for container in self.host.containers.values() if container.label}
        for entry in roster.volumes:
            if entry.state == ABSENT:
                users = users_of(entry.name, self.records.values(), self.host, leaving=ours - staying)
                try:
                    self.steps.append(plan_volume_removal(entry.name, self.ledger.volumes.get(entry.name), users))
                except LabError as error:
                    self.failures.append(Failure("volume", entry.name, str(error)))

    def add_containers(self, roster: Roster) -> None:
        wishes = []
        for entry in roster.containers:
            record = self.records.get(entry.name)
            try:
                if entry.state == ABSENT:
                    self._accept(plan_removal(entry, record, self.host))
                else:
                    wishes.append(resolve(entry, record, self.host, self.findings))
            except LabError as error:
                self.failures.append(Failure("container", entry.name, str(error)))
        # The allocator must not hand out a port that a later entry names.
        named = [port for wish in wishes for port in wish.spec.published if port.host]
        reserved = {port_claim(host_socket(port.inside, port.host)) for port in named}
        self.holdings = replace(self.holdings, dormant=self.holdings.dormant | reserved)

        waiting = sorted(wishes, key=_turn)
        while waiting:
            shortages = self._try_each(waiting)
            stuck = len(shortages) == len(waiting)
            waiting = [wish for wish in waiting if wish.name in shortages]
            if stuck:
                traded = self._trade(waiting)
                waiting = [wish for wish in waiting if wish.name not in traded]
                if not traded:
                    self.failures += [Failure("container", name, message) for name, message in shortages.items()]
                    return

    def _try_each(self, wishes: list[Wish]) -> dict[str, str]:
        """Accept what can be done now, and return the reasons of those that must wait."""
        shortages = {}
        for wish in wishes:
            try:
                self._accept(self._step(wish, self.holdings))
            except Shortage as error:
                shortages[wish.name] = str(error)
            except LabError as error:
                self.failures.append(Failure("container", wish.name, str(error)))
        return shortages

    def _trade(self, waiting: list[Wish]) -> set[str]:
        """Break a ring in which each waits for another's cards, by stopping one until the others have moved."""
        for lender in waiting:
            if lender.record and lender.holds_cards:
                steps = self._steps_if_lent(lender, [wish for wish in waiting if wish is not lender])
                for step in steps:
                    self._accept(step)
                if steps:
                    return {step.name for step in steps}
        return set()

    def _steps_if_lent(self, lender: Wish, others: list[Wish]) -> list[ContainerStep]:
        """Empty unless the lender gets what it asks for in the end."""
        stopped = replace(lender.record, state=STOPPED) if lender.record else None
        steps = [ContainerStep(lender.entry, lender.record, stopped, ("stopped to trade cards",), makes_way=True)]
        holdings = self.holdings.after(lender.record, stopped)
        while True:
            ready = next(filter(None, (self._attempt(wish, holdings) for wish in others)), None)
            if not ready:
                return []
            steps.append(ready)
            holdings = holdings.after(ready.before, ready.after)
            others = [wish for wish in others if wish.name != ready.name]
            last = self._attempt(replace(lender, record=stopped), holdings)
            if last:
                return [*steps, last]

    def _attempt(self, wish: Wish, holdings: Holdings) -> ContainerStep | None:
        try:
            return self._step(wish, holdings)
        except LabError:
            return None

    def _step(self, wish: Wish, holdings: Holdings) -> ContainerStep:
        step = plan_container(wish, self.host, self.findings, holdings, self.volumes)
        check_cap(step, self.findings.allowances, holdings, self.records)
        return step

    def _accept(self, step: ContainerStep) -> None:
        self.steps.append(step)
        self.holdings = self.holdings.after(step.before, step.after)
        if step.after:
            self.records[step.name] = step.after
        else:
            self.records.pop(step.name, None)


def _turn(wish: Wish) -> int:
    """Those that give cards back go first, then those that can take only certain cards, then the order declared."""
    held = len(wish.current.gpus) if wish.current and wish.holds_cards else 0
    if held and (wish.state == STOPPED or (isinstance(wish.spec.gpus, int) and wish.spec.gpus < held)):
        return 0
    return 1 if wish.spec.gpu_ids or wish.spec.gpu_model else 2
