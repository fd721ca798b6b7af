"""Turns the hosts' surveys and the role's variables into the plan that the etcd role's tasks follow. Pure."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from ..module_utils._etcd_role import programs
from ..module_utils._etcd_role.membership import CLIENT, FOUND, KEEP, RESTORE, Lab, Membership, decide
from ..module_utils._model.errors import LabError
from . import _etcd_certificates as certificates


@dataclass(frozen=True)
class Settings:
    install_from: str
    version: str
    checksums: dict[str, str]
    certificate_days: int
    renew_days: int
    renew_now: bool
    snapshot_keep: int
    directories: list[str]

    def check(self, lab: Lab) -> None:
        ports = {lab.client_port, lab.peer_port}
        rules = {
            "etcd_client_port and etcd_peer_port must differ, and lie between 1024 and 65535.": (
                len(ports) == 2 and all(1024 <= port <= 65535 for port in ports)
            ),
            "etcd_certificate_renew_days must be at least 0 and less than etcd_certificate_days.": (
                0 <= self.renew_days < self.certificate_days
            ),
            "etcd_snapshot_keep must be at least 1.": self.snapshot_keep >= 1,
            "etcd_version must look like 3.5.27.": re.fullmatch(r"\d+\.\d+\.\d+", self.version),
            "etcd_state_dir and etcd_snapshot_dir must be absolute paths of letters, digits and . _ - /": all(
                re.fullmatch(r"/[\w./-]+", directory) for directory in self.directories
            ),
        }
        broken = [rule for rule, holds in rules.items() if not holds]
        if broken:
            raise LabError(" ".join(broken))


@dataclass(frozen=True)
class Authority:
    cert: str  # empty if this run makes a new one
    holder: str  # a host that has the key; empty if none answered


def make_plan(lab: Lab, settings: Settings, now: datetime) -> dict[str, Any]:
    settings.check(lab)
    membership = decide(lab)
    keepers = _keepers(lab, membership)
    authority = _authority(lab, membership)
    warnings = list(membership.warnings)
    renew = _due_for_certificates(lab, settings, authority, now, warnings) if lab.tls else []
    new_authority = lab.tls and not authority.cert

    returning = [host for host, action in membership.actions.items() if action != CLIENT] + list(lab.retired)

    hosts = {}
    for host in lab.playing:
        survey = lab.surveys[host]
        lacks_key = not survey.has_ca_key or survey.ca_cert != authority.cert
        hosts[host] = {
            **asdict(lab.member(host)),
            "address": survey.address,
            "action": membership.actions[host],
            "unsettled": _unsettled(lab, membership, host),
            "members_change": {member.name for member in survey.remembered} != set(membership.members),
            "had_quorum": bool(survey.live),
            "degraded": any(not member.up and member.name not in returning for member in survey.live),
            "keeper": host in keepers,
            "needs_certificate": host in renew,
            "needs_ca_key": lab.tls and host in keepers and lacks_key and bool(new_authority or authority.holder),
            **_software(lab, membership, settings, host, host in keepers),
        }
    return {
        "lineage": asdict(membership.lineage),
        "founder": membership.founder,
        "members": list(membership.members),
        "endpoints": list(membership.endpoints),
        "remove": list(membership.remove),
        "ca_cert": authority.cert,
        "ca_holder": authority.holder,
        "needs_authority": any(step["needs_certificate"] or step["needs_ca_key"] for step in hosts.values()),
        "hosts": hosts,
        "warnings": warnings,
    }


def _keepers(lab: Lab, membership: Membership) -> set[str]:
    """Who takes snapshots and holds the CA's key: the members, and one more host if there is only one."""
    keepers = set(membership.members).union(host for host, survey in lab.surveys.items() if survey.has_ca_key)
    if len(keepers) == 1:
        keepers.update([host for host in lab.hosts if host in lab.playing and host not in keepers][:1])
    return keepers


def _authority(lab: Lab, membership: Membership) -> Authority:
    """The CA of the hosts that are most up to date. Only a cluster that starts afresh can do without its key."""
    known = {host: survey for host, survey in lab.surveys.items() if survey.ca_cert}
    generations = {host: survey.lineage.generation if survey.lineage else 0 for host, survey in known.items()}
    newest_first = sorted(
        known, key=lambda host: (-generations[host], not known[host].has_ca_key, not known[host].data)
    )
    cert = known[newest_first[0]].ca_cert if known else ""
    holder = next((host for host in newest_first if known[host].has_ca_key and known[host].ca_cert == cert), "")
    if lab.tls and not cert and not membership.founder:
        raise LabError(f"No reachable host has the etcd CA. To start over with a new one, run {RESTORE}.")
    return Authority("" if membership.founder and not holder else cert, holder)


def _due_for_certificates(
    lab: Lab, settings: Settings, authority: Authority, now: datetime, warnings: list[str]
) -> list[str]:
    def invalid_at(moment: datetime) -> list[str]:
        surveys = {host: lab.surveys[host] for host in lab.playing}
        return [
            h for h, s in surveys.items() if not certificates.is_valid(s.certificate, authority.cert, s.address, moment)
        ]

    due = list(lab.playing) if settings.renew_now else invalid_at(now + timedelta(days=settings.renew_days))
    if due and authority.cert and not authority.holder:
        problem = (
            f"{', '.join(due)} should get a new etcd certificate, but no reachable host has the CA's key. "
            f"Bring a member back, or run {RESTORE} to start over with a new CA."
        )
        if invalid_at(now):
            raise LabError(problem)
        warnings.append(problem)
        return []
    return due


def _unsettled(lab: Lab, membership: Membership, host: str) -> bool:
    """Whether the host has work to do as a member, apart from picking up new settings."""
    action = membership.actions[host]
    if action == CLIENT:
        has_kept_member = KEEP in membership.actions.values()
        return bool(lab.surveys[host].data or host in lab.retired or (membership.remove and not has_kept_member))
    if action == KEEP:
        wanted = lab.member(host)
        settled = any(
            (member.name, member.peer_url, member.up, member.learner) == (host, wanted.peer_url, True, False)
            for member in lab.surveys[host].live
        )
        return not settled or bool(membership.remove)
    return True


def _software(lab: Lab, membership: Membership, settings: Settings, host: str, keeper: bool) -> dict[str, Any]:
    survey = lab.surveys[host]
    packages = ["openssl"] if lab.tls and not survey.has_openssl else []
    chosen = programs.Programs("", "")
    if keeper:
        bound = _cluster_series(lab, membership, settings) if membership.actions[host] not in (FOUND, CLIENT) else ()
        chosen = programs.choose(host, survey, settings.install_from, settings.version, bound)
    if chosen.install == "package":
        packages += ["etcd-server", "etcd-client"]
    release = f"{settings.version}-{survey.architecture}"
    if chosen.install == "download" and release not in settings.checksums:
        raise LabError(f"etcd_checksums has no entry {release}. Add it from SHA256SUMS of that etcd release.")
    if packages and not survey.package_manager:
        raise LabError(f"{host} has neither apt nor dnf. Install {', '.join(packages)} on it and run again.")
    return {
        "programs": chosen.directory,
        "packages": packages,
        "package_manager": survey.package_manager,
        "mask_default_unit": chosen.install == "package" and not survey.has_default_unit,
        "download_checksum": settings.checksums[release] if chosen.install == "download" else "",
        "architecture": survey.architecture,
    }


def _cluster_series(lab: Lab, membership: Membership, settings: Settings) -> tuple[int, ...]:
    if membership.founder:
        survey = lab.surveys[membership.founder]
        chosen = programs.choose(membership.founder, survey, settings.install_from, settings.version, ())
        return programs.series(
            survey.system_version if chosen.directory == programs.SYSTEM_DIRECTORY else settings.version
        )
    members = [survey for survey in lab.surveys.values() if survey.data == membership.lineage]
    return min(map(programs.running_series, members), default=())
