"""Made-up hosts for the tests of the fleet's pure rules."""

from __future__ import annotations

from typing import Any

from ansible_collections.gpulab.core.plugins.module_utils._model.fleet import Member, Reading
from ansible_collections.gpulab.core.plugins.module_utils._model.host import Card, DockerContainer, Gpus, Host
from ansible_collections.gpulab.core.plugins.module_utils._model.records import (
    ContainerRecord,
    Device,
    HostRecord,
    Ledger,
    Version,
)
from ansible_collections.gpulab.core.plugins.module_utils._model.spec import STARTED, ContainerSpec
from ansible_collections.gpulab.core.plugins.module_utils._plan.readings import next_reading

NOON = 1_900_000_800.0


def record(name: str, *cards: int, **options: Any) -> ContainerRecord:
    spec = ContainerSpec(**{"image": "ubuntu:latest", "gpus": len(cards), **options})
    version = Version(0, spec, "sha256:1", tuple(f"GPU-{index}" for index in cards))
    return ContainerRecord(name, f"uid-{name}", STARTED, version, f"id-{name}")


def host_with(*records: ContainerRecord, cards: dict[int, dict[str, Any]] | None = None) -> tuple[Ledger, Host]:
    """Eight idle cards, but for what `cards` says of some."""
    gpus = tuple(
        Card(f"GPU-{index}", index, **{"model": "NVIDIA A100", "utilization": 0, **(cards or {}).get(index, {})})
        for index in range(8)
    )
    running = {item.docker_id: DockerContainer(item.docker_id, item.docker_name, item.state) for item in records}
    devices = tuple(Device(card.uuid, card.index, card.model) for card in gpus)
    ledger = Ledger(HostRecord("engine", devices), {item.name: item for item in records})
    return ledger, Host("lab1", gpus=Gpus("550.1", gpus), containers=running)


def sampled(ledger: Ledger, host: Host, at: float, last: Reading | None = None, notice: int = 3600) -> Reading:
    return next_reading(Reading(at, 60, disk_used=1 << 40, disk_total=3 << 40), last, ledger, host, notice)


def member(name: str, *records: ContainerRecord, at: float = NOON, cards: dict[int, Any] | None = None) -> Member:
    ledger, host = host_with(*records, cards=cards)
    return Member(name, ledger, sampled(ledger, host, at, sampled(ledger, host, at - 180)))
