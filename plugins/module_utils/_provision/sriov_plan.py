"""The variables of the sriov role, checked against each other, the other hosts and Docker. No side effects."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, ip_network
from itertools import combinations
from typing import Any

from .._fabric.layout import Pf
from .._model import values
from .._model.entries import parse_fields
from .._model.errors import InvalidInput
from .report import Report

_DOCKER_BRIDGE = "172.17.0.0/16"
_REQUIRED = ("name", "vfs", "subnet", "addresses")
_FIXED_WHILE_HELD = {"vfs": "macs", "addresses": "addresses", "subnet": "subnet", "mtu": "mtu", "vlan": "vlan"}


@dataclass(frozen=True)
class Declared:
    """An item of sriov_pfs."""

    name: str
    vfs: int
    subnet: IPv4Network
    addresses: tuple[IPv4Address, IPv4Address]  # First and last.
    mtu: int = 1500
    vlan: int = 0
    gateway: IPv4Address | None = None
    routes: tuple[IPv4Network, ...] = ()
    soft_roce: bool = False

    def covers(self, address: IPv4Address) -> bool:
        return self.addresses[0] <= address <= self.addresses[1]

    def expand(self, host: str, pci_address: str, verbs: str) -> Pf:
        return Pf(
            name=self.name,
            pci_address=pci_address,
            verbs=verbs,
            mtu=self.mtu,
            vlan=self.vlan,
            subnet=str(self.subnet),
            gateway=str(self.gateway or ""),
            routes=list(map(str, self.routes)),
            addresses=[str(self.addresses[0] + number) for number in range(self.vfs)],
            macs=[stable_mac(host, pci_address, number) for number in range(self.vfs)],
        )


def stable_mac(host: str, pci_address: str, number: int) -> str:
    """Locally administered, and the same after every boot."""
    return "02:" + hashlib.sha256(f"{host} {pci_address} {number}".encode()).digest()[:5].hex(":")


def parse_pfs(raw: object, report: Report) -> list[Declared]:
    if not isinstance(raw, list) or not all(isinstance(item, Mapping) for item in raw):
        report.refuse("sriov_pfs must be a list of mappings. Start each with '- name:'.")
        return []
    declared = []
    for position, item in enumerate(raw, start=1):
        parsed, problems = parse_fields(item, _PARSERS)
        problems += [f"{key} is missing." for key in _REQUIRED if item.get(key) is None]
        problems = problems or _contradictions(Declared(**parsed))
        for problem in problems:
            report.refuse(f"sriov_pfs, {item.get('name') or f'number {position}'}: {problem}")
        declared += [] if problems else [Declared(**parsed)]
    for first, second in combinations(declared, 2):
        if first.name == second.name:
            report.refuse(f"sriov_pfs has {first.name} twice. Keep one.")
    return declared


def check_fleet(host: str, own: Sequence[Declared], fleet: Mapping[str, Any], report: Report) -> None:
    """Another host's mistakes are left to its own run."""
    others = [(name, pf) for name, raw in fleet.items() if name != host for pf in parse_pfs(raw, Report())]
    for position, pf in enumerate(own):
        for name, other in [*((host, later) for later in own[position + 1 :]), *others]:
            if pf.covers(other.addresses[0]) or other.covers(pf.addresses[0]):
                report.refuse(
                    f"The addresses of {pf.name} on {host} ({_shown(pf)}) overlap those of {other.name} on {name} "
                    f"({_shown(other)}). Give every PF a range of its own."
                )


def docker_subnets(config: Mapping[str, Any], bip: str | None, networks: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """Subnet to what uses it: Docker's networks, and what it is configured to make more of."""
    subnets = {
        entry["Subnet"]: f"the Docker network {network['Name']}"
        for network in networks
        for entry in (network.get("IPAM") or {}).get("Config") or ()
        if entry.get("Subnet")
    }
    pools = {pool["base"]: "Docker's default-address-pools" for pool in config.get("default-address-pools") or ()}
    bridge = {bip or _DOCKER_BRIDGE: "Docker's bridge"} if bip or not (subnets or pools) else {}
    return {**bridge, **pools, **subnets}


def check_docker(own: Sequence[Declared], subnets: Mapping[str, str], report: Report) -> None:
    """Routes count too: Docker refuses to add eth0 to a container that has a route over its subnet."""
    for pf in own:
        for key, network in [("subnet", pf.subnet), *(("route", route) for route in pf.routes)]:
            for subnet, user in subnets.items():
                theirs = ip_network(subnet, strict=False)
                if isinstance(theirs, IPv4Network) and network.overlaps(theirs):
                    report.refuse(
                        f"The {key} {network} of {pf.name} overlaps {theirs}, which {user} has. "
                        "Choose another, or move Docker's with bip or default-address-pools."
                    )


def disruptive_changes(before: Pf, after: Pf) -> list[str]:
    """The options that differ and would pull a VF from under its holder, or give its address to another."""
    changed = [key for key, field in _FIXED_WHILE_HELD.items() if getattr(before, field) != getattr(after, field)]
    if len(before.macs) == len(after.macs):
        changed = ["MACs, which follow the host's name," if key == "vfs" else key for key in changed]
    elif before.addresses[:1] == after.addresses[:1]:
        changed.remove("addresses")
    return changed + (["soft_roce"] if before.verbs != after.verbs else [])


def _contradictions(pf: Declared) -> list[str]:
    first, last = pf.addresses
    problems = []
    if not pf.subnet.network_address < first <= last < pf.subnet.broadcast_address:
        problems.append(
            f"addresses {_shown(pf)} are not host addresses of the subnet {pf.subnet}. Correct one of them."
        )
    elif int(last) - int(first) + 1 < pf.vfs:
        problems.append(f"addresses {_shown(pf)} are too few for {pf.vfs} VFs. Widen the range, or lower vfs.")
    if pf.gateway and (pf.gateway not in pf.subnet or pf.covers(pf.gateway)):
        problems.append(f"gateway {pf.gateway} must be in the subnet {pf.subnet}, and outside addresses.")
    if pf.routes and not pf.gateway:
        problems.append("routes lead through the gateway, and there is none. Give one, or remove the routes.")
    if any(not route.prefixlen for route in pf.routes):
        problems.append("the default route stays with Docker's eth0. List only the fabric's networks in routes.")
    return problems


def _shown(pf: Declared) -> str:
    return "{}-{}".format(*pf.addresses)


def _interface(value: object) -> str:
    name = values.parse_text(value)
    if not re.fullmatch(r"[\w@+-][\w.@+-]{0,14}", name):
        raise InvalidInput(f"{name!r} is not the name of a network interface. ip -br link lists them.")
    return name


def _between(lowest: int, highest: int) -> values.Parser:
    def parse(value: object) -> int:
        if not lowest <= values.parse_count(value) <= highest:
            raise InvalidInput(f"{value} is not from {lowest} to {highest}.")
        return values.parse_count(value)

    return parse


def _address(value: object) -> IPv4Address:
    try:
        return IPv4Address(str(value).strip())
    except ValueError:
        raise InvalidInput(f"{value!r} is not an IPv4 address.") from None


def _network(value: object) -> IPv4Network:
    try:
        if "/" in str(value):
            return IPv4Network(str(value).strip())
    except ValueError:
        pass
    raise InvalidInput(f"{value!r} is not an IPv4 network. Write it as 10.1.0.0/24, with no host bits.")


def _range(value: object) -> tuple[IPv4Address, IPv4Address]:
    ends = str(value).split("-")
    if len(ends) != 2 or _address(ends[0]) > _address(ends[1]):
        raise InvalidInput(f"{value!r} is not a rising range. Write it as 10.1.0.16-10.1.0.31.")
    return _address(ends[0]), _address(ends[1])


_PARSERS: dict[str, values.Parser] = {
    "name": _interface,
    "vfs": _between(0, 256),
    "subnet": _network,
    "addresses": _range,
    "mtu": _between(1280, 9978),
    "vlan": _between(0, 4094),
    "gateway": _address,
    "routes": lambda value: tuple(sorted(set(values.parse_each(value, _network)))),
    "soft_roce": values.parse_flag,
}
