"""One host's records in etcd. A record and its claims change in one transaction, and every write compares revisions."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from .._model.errors import LabError, Unavailable
from .._model.records import ContainerRecord, Event, HostRecord, Ledger, Version, VolumeRecord
from .._model.spec import thaw
from .._model.times import stamp
from .documents import DAMAGE, decode, encode
from .etcd import MAX_OPERATIONS, Etcd, Item

ROOT = "/gpulab/v1/"
HISTORY_LENGTH = 50

Changes = dict[str, "bytes | None"]
Condition = tuple[dict[str, int], Changes]  # Keys outside the host's own: revisions to compare, and values to write.
Gate = Callable[["ContainerRecord | None", ContainerRecord], Condition]


def now() -> str:
    return stamp(time.time())


def parse_ledger(items: Mapping[str, Item], prefix: str) -> Ledger:
    """`items` are keyed by what follows `prefix`."""
    host, containers, volumes = None, {}, {}
    for key, item in items.items():
        kind, separator, name = key.partition("/")
        try:
            if kind == "host":
                host = HostRecord.load(decode(item.value, f"The etcd key {prefix}{key}"))
            elif kind == "containers":
                containers[name] = ContainerRecord.load(decode(item.value, f"The etcd key {prefix}{key}"))
            elif kind == "volumes":
                volumes[name] = VolumeRecord.load(decode(item.value, f"The etcd key {prefix}{key}"))
        except DAMAGE as error:
            raise LabError(
                f"The etcd key {prefix}{key} is damaged ({error!r}). Delete it, and the next run rebuilds it."
            ) from error
    return Ledger(host, containers, volumes)


class Store:
    def __init__(self, etcd: Etcd, host: str, gate: Gate = lambda before, after: ({}, {})) -> None:
        self.etcd = etcd
        self._gate = gate
        self._state = f"{ROOT}hosts/{host}/state/"
        self._past = f"{ROOT}hosts/{host}/past/"
        self._items: dict[str, Item] = {}
        self._writing = threading.Lock()
        self.ledger = Ledger()

    def load(self) -> Ledger:
        self._items = {key[len(self._state) :]: item for key, item in self.etcd.read(self._state).items()}
        self.ledger = parse_ledger(self._items, self._state)
        return self.ledger

    def save_host(self, record: HostRecord) -> None:
        self._commit({"host": encode(record)})
        self.ledger = replace(self.ledger, host=record)

    def save_container(
        self, record: ContainerRecord, action: str = "", changes: tuple[str, ...] = ()
    ) -> ContainerRecord:
        """With an action, also write a line of history and the current version."""
        before = self.ledger.containers.get(record.name)
        past: Changes = {}
        record = replace(record, events=max(record.events, before.events if before else 0))
        if action:
            base, number = f"containers/{record.name}/{record.uid}/", record.version.number
            past = _bounded(f"{base}events/", record.events, Event(now(), action, number, changes))
            past.update(_bounded(f"{base}versions/", number, record.version))
            record = replace(record, events=record.events + 1)
        state = {f"containers/{record.name}": encode(record), **self._claim_changes(before, record)}
        self._commit(state, past, lambda: self._gate(before, record))
        self.ledger.containers[record.name] = record
        return record

    def delete_container(self, name: str) -> None:
        claims = self._claim_changes(self.ledger.containers[name], None)
        self._commit({f"containers/{name}": None, **claims}, {f"containers/{name}/": None})
        del self.ledger.containers[name]

    def save_volume(self, record: VolumeRecord, action: str = "", changes: tuple[str, ...] = ()) -> None:
        """With an action, also write the line of history that `record.events` already counts."""
        event = Event(now(), action, record.version, changes)
        past = _bounded(f"volumes/{record.name}/events/", record.events - 1, event) if action else {}
        self._commit({f"volumes/{record.name}": encode(record)}, past)
        self.ledger.volumes[record.name] = record

    def delete_volume(self, name: str) -> None:
        self._commit({f"volumes/{name}": None}, {f"volumes/{name}/": None})
        del self.ledger.volumes[name]

    def rewrite(self, ledger: Ledger) -> None:
        """Store reconciled records, and make the claim keys say what those do."""
        changes: Changes = {}
        for kind, new, old in (
            ("containers", ledger.containers, self.ledger.containers),
            ("volumes", ledger.volumes, self.ledger.volumes),
        ):
            changes.update(
                {f"{kind}/{name}": encode(record) for name, record in new.items() if record != old.get(name)}
            )
        claims = {
            f"claims/{claim}": _holder(name) for name, record in ledger.containers.items() for claim in record.claims
        }
        changes.update({key: None for key in self._items if key.startswith("claims/") and key not in claims})
        changes.update({key: value for key, value in claims.items() if self._value(key) != value})
        pairs = list(changes.items())
        for start in range(0, len(pairs), MAX_OPERATIONS):
            self._commit(dict(pairs[start : start + MAX_OPERATIONS]))
        self.ledger = replace(self.ledger, containers=dict(ledger.containers), volumes=dict(ledger.volumes))

    def container_history(self, record: ContainerRecord) -> list[Event]:
        return [Event(**thaw(event)) for event in self._read_past(f"containers/{record.name}/{record.uid}/events/")]

    def volume_history(self, name: str) -> list[Event]:
        return [Event(**thaw(event)) for event in self._read_past(f"volumes/{name}/events/")]

    def versions(self, record: ContainerRecord) -> dict[int, Version]:
        stored = self._read_past(f"containers/{record.name}/{record.uid}/versions/")
        return {version.number: version for version in map(Version.load, stored)}

    def _read_past(self, prefix: str) -> list[dict[str, Any]]:
        items = self.etcd.read(self._past + prefix)
        return [decode(items[key].value, f"The etcd key {key}") for key in sorted(items)]

    def _value(self, key: str) -> bytes | None:
        return self._items[key].value if key in self._items else None

    def _claim_changes(self, before: ContainerRecord | None, after: ContainerRecord | None) -> Changes:
        old = before.claims if before else frozenset()
        new = after.claims if after else frozenset()
        changes: Changes = {}
        for claim in old - new:
            if before and self._value(f"claims/{claim}") == _holder(before.name):
                changes[f"claims/{claim}"] = None
        for claim in new - old:
            name = after.name if after else ""
            if self._value(f"claims/{claim}") not in (None, _holder(name)):
                raise LabError(f"{name} cannot claim {claim}, which another container still holds. Run again.")
            changes[f"claims/{claim}"] = _holder(name)
        return changes

    def _commit(
        self, state: Changes, past: Changes | None = None, gate: Callable[[], Condition] = lambda: ({}, {})
    ) -> None:
        expected = {self._state + key: self._items[key].revision if key in self._items else 0 for key in state}
        changes = {self._state + key: value for key, value in state.items()}
        changes.update({self._past + key: value for key, value in (past or {}).items()})
        with self._writing:
            revision, tried = None, None
            # A race that was lost on a shared key is tried again. A failure with those unchanged lies in our own.
            while revision is None and (condition := gate()) != tried:
                revision, tried = self.etcd.commit({**expected, **condition[0]}, {**changes, **condition[1]}), condition
        if revision is None:
            raise Unavailable(f"Something else changed {self._state} in etcd during this run. Run again.")
        for key, value in state.items():
            if value is None:
                self._items.pop(key, None)
            else:
                self._items[key] = Item(value, revision)


def _holder(name: str) -> bytes:
    return encode({"container": name})


def _bounded(prefix: str, number: int, record: Event | Version) -> Changes:
    changes: Changes = {f"{prefix}{number:010}": encode(record)}
    if number >= HISTORY_LENGTH:
        changes[f"{prefix}{number - HISTORY_LENGTH:010}"] = None
    return changes
