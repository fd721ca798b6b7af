"""What the etcd role knows about hosts and members. No I/O."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


def url(address: str, port: int, tls: bool) -> str:
    host = f"[{address}]" if ":" in address else address
    return f"{'https' if tls else 'http'}://{host}:{port}"


def quorum(voters: int) -> int:
    return voters // 2 + 1


@dataclass(frozen=True)
class Member:
    """An entry of etcd's member list. One that was added but never started has no name and no client URL."""

    name: str
    peer_url: str
    client_url: str
    id: str = ""
    learner: bool = False
    up: bool = True


@dataclass(frozen=True)
class Lineage:
    """Which cluster something belongs to. A restore keeps `cluster` and raises `generation`."""

    cluster: str
    generation: int


@dataclass(frozen=True)
class Survey:
    """What one host reports before anything changes."""

    address: str
    name: str = ""  # under which the host was last provisioned
    lineage: Lineage | None = None  # of the cluster that it last used
    data: Lineage | None = None  # of the member data on its disk
    remembered: tuple[Member, ...] = ()  # the members as of its last run
    live: tuple[Member, ...] = ()  # the members now; empty unless a quorum answered
    well_informed: bool = False  # its own member has a quorum and it can sign certificates
    busy_ports: tuple[int, ...] = ()
    ca_cert: str = ""
    has_ca_key: bool = False
    certificate: str = ""  # empty unless it matches the host's key
    has_openssl: bool = True
    package_manager: str = ""
    system_version: str = ""  # of the etcd in /usr/bin, or else of the distribution's package; empty if unusable
    system_installed: bool = False
    has_default_unit: bool = False
    downloads: tuple[str, ...] = ()
    architecture: str = "amd64"

    @classmethod
    def from_dict(cls, raw: dict[str, Any]) -> Survey:
        values = dict(raw)
        for key in ("lineage", "data"):
            values[key] = Lineage(**raw[key]) if raw.get(key) else None
        for key in ("remembered", "live"):
            values[key] = tuple(Member(**member) for member in raw.get(key, ()))
        for key in ("busy_ports", "downloads"):
            values[key] = tuple(raw.get(key, ()))
        return cls(**values)
