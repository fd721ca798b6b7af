"""The keys that all hosts share, and every host's records as seen from one of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from .._model.errors import LabError
from .._model.fleet import Member, Placement, Reading
from .._model.records import ContainerRecord
from .._plan.caps import allowance_of, check_allowance
from .documents import DAMAGE, decode, encode
from .etcd import Etcd, Item
from .store import ROOT, Condition, parse_ledger

FLEET = f"{ROOT}fleet/"
_HOSTS, _OWNERS, _PLACEMENTS = f"{FLEET}hosts/", f"{FLEET}owners/", f"{FLEET}placements/"

T = TypeVar("T")


class FleetStore:
    def __init__(self, etcd: Etcd, host: str) -> None:
        self.etcd, self.host = etcd, host
        self.caps: dict[str, int] = {}
        self.placements: dict[str, Placement] = {}
        self._items: dict[str, Item] = {}

    def load(self) -> None:
        self._items = self.etcd.read(FLEET)
        self.caps = {unquote(name): cap for name, cap in _parse_all(self._items, _OWNERS, _cap).items()}
        self.placements = _parse_all(self._items, _PLACEMENTS, Placement.load)

    def enlist(self) -> None:
        """The list of hosts lets a reader fetch their records without their history."""
        if _HOSTS + self.host not in self._items:
            self._write(_HOSTS + self.host, encode({}))

    def members(self) -> list[Member]:
        return self._members(self._items, with_readings=True)

    def ledgers(self) -> list[Member]:
        return self._members(self._items, with_readings=False)

    def save_cap(self, owner: str, cap: int | None) -> None:
        self.etcd.commit({}, {_owner_key(owner): None if cap is None else encode({"max_gpus": cap})})

    def save_placement(self, name: str, placement: Placement | None) -> bool:
        """False, with everything read again, if someone else has changed it since it was read."""
        if not self._write(_PLACEMENTS + name, encode(placement) if placement else None):
            self.load()
            return False
        self.placements.pop(name, None)
        self.placements.update({name: placement} if placement else {})
        return True

    def reading(self) -> Reading | None:
        key = _reading_key(self.host)
        item = self.etcd.read(key).get(key)
        return _parse(key, item, Reading.load) if item else None

    def save_reading(self, reading: Reading) -> None:
        self.etcd.commit({}, {_reading_key(self.host): encode(reading)})

    def cap_condition(self, before: ContainerRecord | None, after: ContainerRecord) -> Condition:
        """What must go into the transaction that gives an owner more cards. Raises Shortage past their cap.

        Each such transaction compares the owner's key and writes it again, so of two that counted the same cards only
        one is committed. The cards are counted from the records, which leaves no tally to drift.
        """
        had = before.cards_by_owner if before else {}
        growing = {owner: count for owner, count in after.cards_by_owner.items() if count > had.get(owner, 0)}
        items = self.etcd.read(FLEET) if growing else {}
        expected: dict[str, int] = {}
        changes: dict[str, bytes | None] = {}
        for owner, count in growing.items():
            key = _owner_key(owner)
            expected[key] = items[key].revision if key in items else 0
            if key in items:
                cap, members = _parse(key, items[key], _cap), self._members(items, with_readings=False)
                check_allowance(after.name, owner, count, allowance_of(owner, cap, members, without=[after.uid]))
                changes[key] = items[key].value
        return expected, changes

    def _members(self, items: Iterable[str], with_readings: bool) -> list[Member]:
        names = sorted(key[len(_HOSTS) :] for key in items if key.startswith(_HOSTS))
        prefixes = [f"{ROOT}hosts/{name}/state/" for name in names]
        found = self.etcd.read_each(prefixes + [_reading_key(name) for name in names if with_readings])
        members = []
        for name, prefix in zip(names, prefixes):
            key = _reading_key(name)
            item = found.get(key, {}).get(key)
            try:
                ledger = parse_ledger({key[len(prefix) :]: item for key, item in found[prefix].items()}, prefix)
                if found[prefix] or item:
                    members.append(Member(name, ledger, _parse(key, item, Reading.load) if item else None))
            except LabError as error:
                members.append(Member(name, error=str(error)))
        return members

    def _write(self, key: str, value: bytes | None) -> bool:
        revision = self.etcd.commit({key: self._items[key].revision if key in self._items else 0}, {key: value})
        if revision is not None:
            self._items.pop(key, None)
            self._items.update({} if value is None else {key: Item(value, revision)})
        return revision is not None


def _owner_key(owner: str) -> str:
    return _OWNERS + quote(owner, safe="")


def _reading_key(host: str) -> str:
    return f"{ROOT}hosts/{host}/reading"


def _cap(stored: dict[str, Any]) -> int:
    return int(stored["max_gpus"])


def _parse_all(items: Mapping[str, Item], prefix: str, load: Callable[[dict[str, Any]], T]) -> dict[str, T]:
    return {key[len(prefix) :]: _parse(key, item, load) for key, item in items.items() if key.startswith(prefix)}


def _parse(key: str, item: Item, load: Callable[[dict[str, Any]], T]) -> T:
    try:
        return load(decode(item.value, f"The etcd key {key}"))
    except DAMAGE as error:
        raise LabError(f"The etcd key {key} is damaged ({error!r}). Delete it, and run again.") from error
