"""Look up what the planner needs to know about the things that a roster names."""

from __future__ import annotations

from dataclasses import replace

from .._model.entries import ContainerEntry
from .._model.errors import LabError, Unavailable
from .._model.host import DockerContainer, Findings, Usage
from .._model.records import ContainerRecord
from .._model.roster import Roster
from .._model.spec import ABSENT
from .._plan.wishes import Wish, resolve
from .._system import progress
from .._system.docker_foreign import read_foreign
from .._system.logins import Login
from .._system.paths import mount_fault
from .._system.trees import space_used
from .policies import allowances
from .run import Run


def inquire(run: Run, roster: Roster, pull: bool) -> tuple[Findings, list[str]]:
    """Also returns the images that were not pulled because `pull` is false."""
    findings = Findings(volume_quota_fault=run.volume_quotas.fault)
    wishes = [wish for entry in roster.containers if (wish := _wish(run, entry, findings))]
    unpulled = []
    for wish in sorted(wishes, key=lambda wish: wish.entry.pull != "always"):
        image = wish.spec.image
        if wish.wants_other_image and image not in findings.images and image not in findings.image_faults:
            unpulled += _look_up_image(run, image, wish.entry.pull, pull, findings)
    for wish in wishes:
        for mount in wish.spec.mounts:
            if mount.is_host_path and (fault := mount_fault(mount.source, run.config, run.engine)):
                findings.path_faults[mount.source] = fault
        if wish.source and wish.live and 0 < wish.spec.memory < (wish.source.memory or run.engine.memory):
            findings.memory_used[wish.name] = run.docker.memory_in_use(wish.source)
        sized = wish.spec.disk_size or (wish.current and wish.current.spec.disk_size)
        if wish.source and sized and (usage := disk_usage(run, wish.source)):
            findings.disks[wish.name] = usage
    for entry in roster.volumes:
        if usage := volume_usage(run, entry.name):
            findings.volumes[entry.name] = usage
    findings.allowances.update(allowances(run, wishes))
    stale = frozenset(wish.name for wish in wishes if wish.record and login_is_stale(run, wish.record))
    disk_fault = run.disk_quotas.fault if any(wish.spec.disk_size for wish in wishes) else ""
    return replace(findings, stale_logins=stale, disk_quota_fault=disk_fault), unpulled


def disk_usage(run: Run, container: DockerContainer) -> Usage | None:
    """None where there are no quotas."""
    if run.disk_quotas.fault:
        return None
    upper = run.layer(container).upper
    return run.disk_quotas.usage(upper) or Usage(space_used(upper))


def volume_usage(run: Run, name: str) -> Usage | None:
    if run.volume_quotas.fault or not run.storage.volume_data(name).is_dir():
        return None
    return run.volume_quotas.usage(run.storage.volume_data(name)) or Usage(space_used(run.storage.volume_data(name)))


def login_is_stale(run: Run, record: ContainerRecord) -> bool:
    container = run.host.containers.get(record.docker_id)
    return bool(
        container and record.spec.login and not Login(record.uid).is_current(record.spec.ssh_keys, container.env)
    )


def _wish(run: Run, entry: ContainerEntry, findings: Findings) -> Wish | None:
    if entry.state == ABSENT:
        return None
    adoptee = run.host.container_named(entry.adopt) if entry.adopt else None
    if adoptee and not adoptee.label:
        findings.adoptees[entry.adopt] = read_foreign(run.docker, adoptee.id)
    try:
        return resolve(entry, run.ledger.containers.get(entry.name), run.host, findings)
    except LabError:
        return None  # The planner meets the same error, and reports it.


def _look_up_image(run: Run, name: str, policy: str, may_pull: bool, findings: Findings) -> list[str]:
    image = run.docker.image(name)
    wanted = policy == "always" or (policy == "missing" and not image)
    if wanted and may_pull:
        progress.report(f"pulling {name}")
        try:
            run.docker.pull(name, progress.report)
        except Unavailable:
            raise
        except LabError as error:
            findings.image_faults[name] = f"which is not to be had. {error}. Check its name, or load it on the host."
            return []
        image = run.docker.image(name)
    if not image and (may_pull or not wanted):
        findings.image_faults[name] = f"which is not on {run.host.name}. Load it there, or allow a pull."
        return []
    findings.images[name] = image.id if image else ""
    return [name] if wanted and not may_pull else []
