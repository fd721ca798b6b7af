"""Who has which card, port and VF, at one point of a plan."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._model.host import Host
from .._model.records import ContainerRecord, Ledger, gpu_claim, port_claim, vf_claim
from .._model.spec import STOPPED


@dataclass(frozen=True)
class Outsider:
    """A user of a card or port that has no record."""

    name: str
    docker_id: str = ""


@dataclass(frozen=True)
class Holdings:
    holders: dict[str, str]  # Claim to the container's name.
    outsiders: dict[str, list[Outsider]]
    dormant: frozenset[str]  # Ports of stopped foreign containers, which the allocator leaves to them.

    @classmethod
    def of(cls, ledger: Ledger, host: Host) -> Holdings:
        records = ledger.containers
        holders = {claim: record.name for record in records.values() for claim in record.claims}
        states = {record.docker_id: record.state for record in records.values()}
        outsiders: dict[str, list[Outsider]] = {}
        dormant: set[str] = set()
        published: set[str] = set()
        for container in host.containers.values():
            ports = [port_claim(socket) for socket in container.sockets]
            published |= container.sockets if container.live else set()
            # One of ours that was started by hand, while another held one of its cards, has no claim on the rest.
            if states.get(container.id, STOPPED) != STOPPED or (container.label and not container.live):
                continue
            if not container.live:
                dormant.update(ports)
                continue
            cards = () if container.shares_gpus else container.cards(host.gpus)
            vfs = [vf_claim(vf.pci_address) for vf in host.fabric.vfs if vf.lent_to == container.id]
            for claim in [*ports, *map(gpu_claim, cards), *vfs]:
                outsiders.setdefault(claim, []).append(Outsider(f"the Docker container {container.name}", container.id))
        for socket in host.listening - published:
            outsiders.setdefault(port_claim(socket), []).append(Outsider("a program on the host"))
        for card in host.gpus.cards:
            claim = gpu_claim(card.uuid)
            holder = records.get(holders.get(claim, ""))
            for process in card.processes or ():
                if not holder or process.docker_id not in ("", holder.docker_id):
                    outsiders.setdefault(claim, []).append(Outsider(f"process {process.pid}", process.docker_id))
        for vf in host.fabric.vfs:
            if vf.is_astray:
                outsiders[vf_claim(vf.pci_address)] = [Outsider("another network namespace or driver")]
        return cls(holders, outsiders, frozenset(dormant))

    def taken_by(self, claim: str, name: str, docker_id: str = "") -> str:
        """Who keeps this from the container `name`, which is now the Docker container `docker_id`. Empty if nobody."""
        holder = self.holders.get(claim, name)
        if holder != name:
            return holder
        others = (user for user in self.outsiders.get(claim, ()) if not docker_id or user.docker_id != docker_id)
        return next((user.name for user in others), "")

    def after(self, before: ContainerRecord | None, now: ContainerRecord | None) -> Holdings:
        released = before.claims if before else frozenset()
        claimed = now.claims if now else frozenset()
        if released == claimed:
            return self
        holders = {claim: name for claim, name in self.holders.items() if claim not in released}
        return replace(self, holders={**holders, **dict.fromkeys(claimed, now.name if now else "")})
