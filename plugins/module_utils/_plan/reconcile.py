"""etcd says who may hold what, and Docker says what is so. This brings the records in line with the host.

It covers an etcd that was wiped or restored from an older snapshot, and containers that were handled by hand.
It only ever rewrites records: no container is removed or made here.
"""

from __future__ import annotations

from dataclasses import replace

from .._model.host import Card, DockerContainer, Gpus, Host
from .._model.ports import host_socket
from .._model.records import ContainerRecord, Kept, Label, Ledger, gpu_claim, port_claim
from .._model.spec import ABSENT, STOPPED
from .wishes import describe_loss

Member = tuple[Label, DockerContainer]


def reconcile(ledger: Ledger, host: Host) -> tuple[Ledger, list[str]]:
    """The records as they should be, and what the admin should know."""
    families: dict[str, list[Member]] = {}
    for container in host.containers.values():
        if container.label:
            families.setdefault(container.label.name, []).append((container.label, container))
    notes: list[str] = []
    records = {}
    for name in sorted(ledger.containers.keys() | families.keys()):
        record = _reconcile_one(ledger.containers.get(name), families.get(name, []), host, notes)
        if record:
            records[name] = record
    volumes = dict(ledger.volumes)
    for name, stored in host.stored_volumes.items():
        if name not in volumes or stored.events > volumes[name].events:
            volumes[name] = stored
            notes.append(f"The record of the volume {name} was taken back from its directory.")
    return Ledger(ledger.host, _without_double_booking(records, ledger, host, notes), volumes), notes


def _reconcile_one(
    record: ContainerRecord | None, family: list[Member], host: Host, notes: list[str]
) -> ContainerRecord | None:
    versions = [member for member in family if not member[1].set_aside]
    same = [member for member in versions if record and member[0].uid == record.uid]
    if versions and not same:
        uid = max(versions, key=lambda member: (member[1].live, member[0].number))[0].uid
        record, same = None, [member for member in versions if member[0].uid == uid]
    same.sort(key=lambda member: member[0].number)
    if same and (not record or _is_behind(record, same[-1])):
        record = replace(_from_labels(same, host), events=record.events if record else 0)
        notes.append(f"The record of {record.name} was taken back from the labels of {same[-1][1].name}.")
    if not record or record.pending or record.state == ABSENT:
        return record

    record = replace(record, kept=tuple(kept for kept in record.kept if kept.docker_id in host.containers))
    known = {record.docker_id, *(kept.docker_id for kept in record.kept)}
    notes += [
        f"The Docker container {container.name} is labelled as {record.name}, but is no version in use. "
        "It is left alone; take what you need from it, and remove it."
        for label, container in family
        if container.id not in known
    ]
    container = host.containers.get(record.docker_id)
    if not container:
        notes.append(describe_loss(record, host))
        return replace(record, state=STOPPED, interlude=None)
    return replace(record, state=container.state) if record.state == STOPPED and not record.interlude else record


def _is_behind(record: ContainerRecord, newest: Member) -> bool:
    label, container = newest
    if record.pending:
        return label.number > record.pending.target.number
    return container.id != record.docker_id and label.number >= record.version.number and not container.retired


def _from_labels(members: list[Member], host: Host) -> ContainerRecord:
    label, container = members[-1]
    kept = tuple(Kept(old.number, member.id) for old, member in members if member.retired)
    source = host.containers.get(label.intent.source)
    if source and not (source.label and source.retired and label.intent.keep):
        # The change that made the newest one never ended. Recovery decides by where the files are.
        current = source.label.intent.target if source.label else None
        state = label.intent.source_state if current else STOPPED
        return ContainerRecord(label.name, label.uid, state, current, source.id if current else "", kept, label.intent)
    version = label.intent.target
    spec = replace(
        version.spec,
        cpus=container.cpus if container.cpus < host.engine.cpus else version.spec.cpus,
        memory=container.memory if container.memory != host.engine.memory else 0,
        keep_versions=max(version.spec.keep_versions, len(kept)),
    )
    docker_id = "" if container.retired else container.id
    return ContainerRecord(label.name, label.uid, container.state, replace(version, spec=spec), docker_id, kept)


def _without_double_booking(
    records: dict[str, ContainerRecord], stored: Ledger, host: Host, notes: list[str]
) -> dict[str, ContainerRecord]:
    """Where two records claim one thing, it stays with the container that runs, and then with the one that had it."""

    def precedence(record: ContainerRecord) -> tuple[bool, bool, bool]:
        container = host.containers.get(record.docker_id)
        return (
            not (container and container.live),
            not container,
            stored.containers.get(record.name, record).state == STOPPED,
        )

    holders: dict[str, str] = {}
    settled = dict(records)
    for record in sorted(records.values(), key=precedence):
        clashes = record.claims & holders.keys()
        if clashes and record.current:
            version = record.current
            rivals = ", ".join(sorted({holders[claim] for claim in clashes}))
            notes.append(f"{record.name} was set up with cards or ports that {rivals} has. Its next start gets others.")
            ports = {
                inside: number
                for inside, number in version.ports.items()
                if port_claim(host_socket(inside, number)) not in clashes
            }
            state = STOPPED if clashes & version.device_claims and record.state != ABSENT else record.state
            settled[record.name] = replace(record, state=state, current=replace(version, ports=ports))
        for claim in settled[record.name].claims:
            holders.setdefault(claim, record.name)
    return settled


def with_lost_cards(gpus: Gpus, ledger: Ledger) -> Gpus:
    """A card that no longer tells its UUID is named from the host's record, and stays listed while it is held."""
    if not ledger.host or gpus.fault:
        return gpus
    held = {claim for record in ledger.containers.values() for claim in record.claims}
    lost = tuple(
        Card(device.uuid, device.index, device.model, fault="is lost", processes=None)
        for device in ledger.host.devices
        if not gpus.card(device.uuid) and (gpus.unreadable or gpu_claim(device.uuid) in held)
    )
    return replace(gpus, cards=tuple(sorted(gpus.cards + lost, key=lambda card: card.index)))
