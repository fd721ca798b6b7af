"""Decides which hosts are etcd members, and what each host does to get there. Pure."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass, field, replace

from .._model.errors import LabError
from .model import Lineage, Member, Survey, quorum, url

FOUND = "found"  # start a new cluster of one, empty or from a snapshot
JOIN = "join"  # enter the running cluster with no data
KEEP = "keep"  # stay a member
CLIENT = "client"

MOST_MEMBERS = 5
RESTORE = "the playbook gpulab.core.etcd_restore"


@dataclass(frozen=True)
class Lab:
    hosts: tuple[str, ...]  # the whole group, in inventory order
    playing: tuple[str, ...]  # those that this run may change
    surveys: dict[str, Survey]  # of the hosts that were asked and answered
    fresh: Lineage  # for a cluster that this run starts
    tls: bool = True
    client_port: int = 2379
    peer_port: int = 2380
    retired: tuple[str, ...] = ()
    restore_on: str = ""

    def member(self, host: str) -> Member:
        address = self.surveys[host].address
        return Member(host, url(address, self.peer_port, self.tls), url(address, self.client_port, self.tls))


@dataclass(frozen=True)
class Membership:
    lineage: Lineage
    actions: dict[str, str]  # for each playing host
    members: tuple[str, ...]  # once the run has finished
    endpoints: tuple[str, ...]  # where to look for the cluster meanwhile
    remove: tuple[str, ...] = ()  # member IDs
    warnings: list[str] = field(default_factory=list)

    @property
    def founder(self) -> str:
        return next((host for host, action in self.actions.items() if action == FOUND), "")


def cluster_size(hosts: int) -> int:
    """The largest odd number of members that so many hosts allow."""
    return min(MOST_MEMBERS, hosts if hosts % 2 else hosts - 1)


def decide(lab: Lab) -> Membership:
    _check_hosts(lab)
    lineage = _newest_lineage(lab)
    plan = _start(lab, lineage) if lineage is None or lab.restore_on else _continue(lab, lineage)
    _check_addresses(lab, plan)
    return plan


def _check_hosts(lab: Lab) -> None:
    strangers = [host for host in lab.playing if host not in lab.hosts]
    if strangers:
        raise LabError(f"{_names(strangers)}: not in the group that etcd_group names. Add them, or set etcd_group.")
    for host, survey in lab.surveys.items():
        if survey.data and survey.name and survey.name != host and not lab.restore_on:
            raise LabError(f"{host} is the etcd member {survey.name}. Give it that name in the inventory again.")


def _newest_lineage(lab: Lab) -> Lineage | None:
    known = {host: survey.lineage for host, survey in lab.surveys.items() if survey.lineage}
    clusters: dict[str, list[str]] = {}
    for host, lineage in known.items():
        clusters.setdefault(lineage.cluster, []).append(host)
    if len(clusters) > 1:
        raise LabError(
            f"These hosts belong to different etcd clusters: {' / '.join(map(_names, clusters.values()))}. "
            "Give each cluster its own group, or take the hosts that should move out of theirs first "
            "(docs/etcd.md, 'Moving a host to another lab')."
        )
    return max(known.values(), key=lambda lineage: lineage.generation, default=None)


def _start(lab: Lab, previous: Lineage | None) -> Membership:
    silent = [host for host in lab.hosts if host not in lab.surveys]
    warnings = []
    if lab.restore_on:
        founder = lab.restore_on
        _check_restore(lab)
        if silent:
            warnings.append(f"{_names(silent)} missed the restore. Run provision as soon as they are back.")
    elif silent:
        raise LabError(
            f"No reachable host knows of an etcd cluster, but {_names(silent)} did not answer and may hold one. "
            "Bring them back, or take them out of the group for this first run."
        )
    else:
        founder = next(iter(_candidates(lab)), "")
        if not founder:
            raise LabError("Every host of this run is in etcd_retired_members, so none can be an etcd member.")

    former = [host for host in _candidates(lab) if lab.surveys[host].data]
    members = (founder, *_recruits(lab, [founder], preferred=former))
    warnings += _advice(lab, list(members))
    lineage = lab.fresh
    if previous:
        lineage = Lineage(previous.cluster, max(previous.generation + 1, lab.fresh.generation))
    actions = {host: FOUND if host == founder else JOIN if host in members else CLIENT for host in lab.playing}
    return Membership(lineage, actions, members, (lab.member(founder).client_url,), warnings=warnings)


def _check_restore(lab: Lab) -> None:
    if lab.restore_on not in lab.playing or lab.restore_on in lab.retired:
        raise LabError(
            f"Cannot restore on {lab.restore_on}. Set etcd_restore_host to one of {_names(_candidates(lab))}."
        )
    left_out = [host for host in lab.surveys if host not in lab.playing]
    if left_out:
        raise LabError(f"A restore must include every host, or {_names(left_out)} would stay behind. Drop --limit.")
    for survey in lab.surveys.values():
        voters = [member for member in survey.live if not member.learner]
        beyond = [member.name for member in voters if member.up and member.name in set(lab.hosts) - set(lab.playing)]
        if len(beyond) >= quorum(len(voters)):
            raise LabError(
                f"etcd still runs on {_names(beyond)}, which this run cannot reach, so a restore would leave two "
                "clusters. Make them reachable, or stop gpulab-etcd there."
            )


def _continue(lab: Lab, lineage: Lineage) -> Membership:
    roster, live = _roster(lab, lineage)
    _check_scheme(lab, roster)
    retiring = [member for member in roster if member.name in lab.retired and live]
    staying = [member for member in roster if member not in retiring]
    if all(member.learner for member in staying):
        raise LabError(f"etcd_retired_members would leave no member. To move etcd to another host, run {RESTORE}.")

    # An entry without a name is a join that was interrupted, on a host that has since gone or moved.
    abandoned = [member for member in staying if not member.name]
    staying = [member for member in staying if member.name]
    wiped = [m for m in staying if m.name in lab.surveys and lab.surveys[m.name].data != lineage]
    _check_quorum_can_return(staying, wiped, live)

    rejoining = [member for member in wiped if member.name in lab.playing]
    kept = [member for member in staying if member.name in lab.playing and member not in wiped]
    down = [member.name for member in staying if not member.up and member not in kept + rejoining]
    moving = [member.name for member in kept if member.peer_url != lab.member(member.name).peer_url]
    members = [member.name for member in staying]
    recruits = _recruits(lab, members, preferred=[]) if live else []

    warnings = []
    waiting = [member.name for member in rejoining] + recruits
    if waiting and (down or moving):
        # etcd admits nobody until every member is connected.
        reason = f"{_names(down)} is down" if down else f"{_names(moving)} changes its address"
        warnings.append(f"{_names(waiting)} cannot join etcd while {reason}. Run provision again afterwards.")
        rejoining, recruits = [], []
    elif down:
        warnings.append(f"etcd is down on {_names(down)}. If that is for good, list it in etcd_retired_members.")
    members += recruits
    warnings += _advice(lab, members)

    actions = dict.fromkeys(lab.playing, CLIENT)
    actions.update({member.name: KEEP for member in kept})
    actions.update(dict.fromkeys([member.name for member in rejoining] + recruits, JOIN))
    endpoints = [lab.member(member.name).client_url for member in kept]
    endpoints += [member.client_url for member in staying if member not in wiped and member.client_url]
    remove = tuple(member.id for member in retiring + abandoned + rejoining) if live else ()
    return Membership(lineage, actions, tuple(members), tuple(dict.fromkeys(endpoints)), remove, warnings)


def _roster(lab: Lab, lineage: Lineage) -> tuple[list[Member], bool]:
    """The members according to etcd itself or, while it has no quorum, according to the hosts."""
    current = {host: survey for host, survey in lab.surveys.items() if survey.lineage == lineage}
    live = next((survey.live for survey in current.values() if survey.live), ())
    if live:
        owners = {lab.member(host).peer_url: host for host in lab.surveys}
        return [replace(member, name=member.name or owners.get(member.peer_url, "")) for member in live], True

    witnesses = [survey for survey in current.values() if survey.data == lineage] or list(current.values())
    roster = {member.name: member for survey in witnesses for member in survey.remembered}
    for host, survey in current.items():
        if survey.data == lineage:
            roster.setdefault(host, lab.member(host))
    return list(roster.values()), False


def _check_scheme(lab: Lab, roster: list[Member]) -> None:
    if any(member.peer_url.startswith("https:") != lab.tls for member in roster):
        raise LabError(
            f"The etcd cluster runs {'without' if lab.tls else 'with'} TLS, and that cannot change while it runs. "
            f"Set etcd_tls back, or take a snapshot and run {RESTORE} with the new setting."
        )


def _check_quorum_can_return(members: list[Member], wiped: list[Member], live: bool) -> None:
    voters = [member for member in members if not member.learner]
    intact = [member for member in voters if member not in wiped]
    if not intact or (not live and len(intact) < quorum(len(voters))):
        raise LabError(
            f"etcd's data is gone on {_names([member.name for member in wiped])}, and too few members are left to "
            f"continue. Containers keep running. Run {RESTORE}."
        )


def _candidates(lab: Lab) -> list[str]:
    return [host for host in lab.hosts if host in lab.playing and host not in lab.retired]


def _recruits(lab: Lab, members: list[str], preferred: list[str]) -> list[str]:
    """Hosts to add. They come in numbers that leave the cluster odd: an even one tolerates no more failures."""
    free = [host for host in dict.fromkeys(preferred + _candidates(lab)) if host not in members]
    return free[: max(0, cluster_size(len(members) + len(free)) - len(members))]


def _wanted(lab: Lab, members: list[str]) -> int:
    return cluster_size(len(set(lab.hosts).union(members).difference(lab.retired)))


def _advice(lab: Lab, members: list[str]) -> list[str]:
    advice = []
    gone = [name for name in members if name not in lab.hosts and name not in lab.retired]
    if gone:
        advice.append(
            f"{_names(gone)} left the inventory but is still an etcd member. List it in etcd_retired_members."
        )
    if len(members) % 2 == 0:
        advice.append(f"etcd has {len(members)} members, which is no safer than one fewer. Add a host or retire one.")
    elif len(lab.playing) < len(lab.hosts) and len(members) < _wanted(lab, members):
        advice.append(f"etcd has {len(members)} of {_wanted(lab, members)} members. It grows in a run on all hosts.")
    return advice


def _check_addresses(lab: Lab, plan: Membership) -> None:
    seen: dict[str, str] = {}
    for host in plan.members:
        survey = lab.surveys.get(host)
        if survey is None:
            continue
        if len(lab.hosts) > 1 and ipaddress.ip_address(survey.address).is_loopback:
            raise LabError(f"Other hosts cannot reach etcd on {host} at {survey.address}. Set etcd_address for it.")
        if seen.setdefault(survey.address, host) != host:
            raise LabError(f"{seen[survey.address]} and {host} both use {survey.address}. Set etcd_address for each.")
        if survey.busy_ports and host in lab.playing:
            raise LabError(
                f"Something else on {host} listens on {survey.address}, port {_names(list(survey.busy_ports))}. "
                "Set etcd_client_port and etcd_peer_port to free ports, or use that etcd with etcd_external_endpoints."
            )


def _names(items: list[str] | list[int]) -> str:
    return ", ".join(map(str, items))
