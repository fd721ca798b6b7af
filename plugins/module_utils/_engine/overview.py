"""The fleet as etcd has it. This needs neither Docker nor a driver on the host that asks."""

from __future__ import annotations

import time
from typing import Any

from .._plan.fleet_view import fleet_view
from .._system.config import Config
from .._system.etcd import Etcd
from .._system.fleet_store import FleetStore


def overview(config: Config) -> dict[str, Any]:
    store = FleetStore(Etcd(config), config.host)
    store.load()
    return fleet_view(store.members(), store.caps, store.placements, time.time())
