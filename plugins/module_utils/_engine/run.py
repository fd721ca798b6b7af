"""One run on one host: its adapters, what it observed, and what it has to say."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from .._fabric.layout import RUNTIME
from .._model.errors import LabError
from .._model.host import DockerContainer, Host
from .._model.records import ContainerRecord, Device, HostRecord, Ledger
from .._model.spec import ABSENT
from .._plan.reconcile import reconcile, with_lost_cards
from .._plan.service import with_service
from .._plan.wishes import describe_loss
from .._system import nvml, sockets, toolkit
from .._system.config import Config
from .._system.docker_engine import Docker
from .._system.etcd import Etcd
from .._system.fabric import read_fabric
from .._system.fleet_store import FleetStore
from .._system.layers import Layer, layer_of, layers_root
from .._system.logins import Login
from .._system.quotas import Quotas
from .._system.storage import Storage
from .._system.store import ROOT, Store


class Run:
    def __init__(self, config: Config, writes: bool) -> None:
        self.config = config
        self.writes = writes  # False in check mode, and for the modules that only read.
        self.fleet = FleetStore(Etcd(config), config.host)
        self.store = Store(self.fleet.etcd, config.host, self.fleet.cap_condition)
        self.docker = Docker(config)
        self.engine = self.docker.engine()
        self.storage = Storage(self.engine.root)
        self.host = Host(config.host)
        self.warnings: list[str] = []
        self.repaired = False  # Whether records were rebuilt, or interrupted work was finished.
        self.blocked: dict[str, str] = {}  # Containers whose interrupted work could not be settled, and why.
        self._layers: dict[str, Layer] = {}

    @property
    def ledger(self) -> Ledger:
        return self.store.ledger

    @cached_property
    def disk_quotas(self) -> Quotas:
        return Quotas(layers_root(self.engine))

    @cached_property
    def volume_quotas(self) -> Quotas:
        return Quotas(Path(self.engine.root))

    def layer(self, container: DockerContainer) -> Layer:
        if container.id not in self._layers:
            self._layers[container.id] = layer_of(container, self.engine)
        return self._layers[container.id]

    def warn(self, *messages: str) -> None:
        self.warnings += [message for message in dict.fromkeys(messages) if message not in self.warnings]

    def observe(self) -> None:
        """Read etcd and the host, and bring the records in line with what is so."""
        stored = self.store.load()
        self.fleet.load()
        gpus = with_service(with_lost_cards(nvml.read_gpus(), stored), stored.host)
        self.host = Host(
            name=self.config.host,
            engine=self.engine,
            gpus=gpus,
            containers=self.docker.containers(),
            docker_volumes=self.docker.volumes(),
            stored_volumes=self.storage.volumes(),
            listening=sockets.listening(),
            port_range=range(self.config.first_port, self.config.last_port + 1),
            has_toolkit=toolkit.is_installed(self.engine),
            has_rdma_runtime=RUNTIME in self.engine.runtimes,
            free_space=self.storage.free_space(),
            fabric=read_fabric(gpus),
        )
        self._check_identity(stored)
        ledger, notes = reconcile(stored, self.host)
        self.warn(*notes)
        ledger = replace(
            ledger, containers={name: self._caught_up(record) for name, record in ledger.containers.items()}
        )
        self.repaired |= ledger != stored
        if not self.writes:
            self.store.ledger = ledger
            return
        self.fleet.enlist()
        devices = tuple(Device(card.uuid, card.index, card.model) for card in self.host.gpus.cards)
        known = stored.host or HostRecord("")
        record = replace(known, engine_id=self.engine.id, devices=known.devices if self.host.gpus.fault else devices)
        if record != stored.host:
            self.store.save_host(record)
        self.store.rewrite(ledger)

    def existing(self, name: str) -> ContainerRecord:
        record = self.ledger.containers.get(name)
        if name in self.blocked:
            raise LabError(self.blocked[name])
        if not record or not record.current or record.state == ABSENT:
            others = ", ".join(sorted(self.ledger.containers)[:20]) or "none"
            raise LabError(f"{self.host.name} has no container named {name}. Its containers are: {others}.")
        return record

    def container_of(self, record: ContainerRecord) -> DockerContainer:
        container = self.docker.find(record.docker_id)
        if not container:
            raise LabError(describe_loss(record, self.host))
        return container

    def _check_identity(self, stored: Ledger) -> None:
        """An engine's ID changes with some upgrades, so a host that has what the records name is the same host."""
        if not stored.host or stored.host.engine_id == self.engine.id or not (stored.containers or stored.volumes):
            return
        if any(record.docker_id in self.host.containers for record in stored.containers.values()):
            return
        if stored.containers or not stored.volumes.keys() & self.host.stored_volumes.keys():
            raise LabError(
                f"The records of {self.host.name} belong to another Docker engine ({stored.host.engine_id}). If two "
                "machines have this name, give one another gpu_host_name. If Docker's root is not mounted, mount it. "
                f"If the machine was reinstalled, delete the etcd key {ROOT}hosts/{self.host.name}/state/host."
            )

    def _caught_up(self, record: ContainerRecord) -> ContainerRecord:
        """Keys and sizes change in place, so the host may have newer ones than a label or a restored record."""
        stored = self.ledger.containers.get(record.name)
        container = self.host.containers.get(record.docker_id)
        serial = Login(record.uid).serial if record.spec.login and not record.pending else 0
        up_to_date = stored and stored.docker_id == record.docker_id and record.events >= serial
        if not record.current or not container or up_to_date:
            return record
        spec = record.current.spec
        keys = Login(record.uid).keys
        usage = None if self.disk_quotas.fault else self.disk_quotas.usage(self.layer(container).upper)
        spec = replace(
            spec,
            ssh_keys=spec.ssh_keys if keys is None else keys,
            disk_size=usage.limit if usage and not usage.is_limited_to(spec.disk_size) else spec.disk_size,
        )
        return replace(record, current=replace(record.current, spec=spec), events=max(record.events, serial))
