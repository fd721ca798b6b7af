"""Published ports."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .errors import InvalidInput
from .values import parse_each

SSH = "22/tcp"
MAX_PORTS = 32  # A change of all of them, and of all cards, must fit etcd's 128 operations in a transaction.

_PORT = re.compile(r"(?:([0-9]{1,9}):)?([0-9]{1,9})(?:/(tcp|udp))?")


@dataclass(frozen=True)
class Port:
    inside: str  # As Docker spells it: 22/tcp.
    host: int = 0  # 0 leaves the choice to the allocator.

    def __str__(self) -> str:
        return f"{self.host}:{self.inside}" if self.host else self.inside


def host_socket(inside: str, host: int) -> str:
    """What a published port occupies on the host: 40000/tcp."""
    return f"{host}/{inside.partition('/')[2]}"


def host_sockets(ports: Mapping[str, int]) -> frozenset[str]:
    return frozenset(host_socket(inside, host) for inside, host in ports.items())


def parse_port(value: object) -> Port:
    if isinstance(value, int) and value > 65535:
        raise InvalidInput(
            f"{value} is not a port. YAML reads an unquoted {value // 60}:{value % 60} as this number; "
            f'write "{value // 60}:{value % 60}" in quotes.'
        )
    match = _PORT.fullmatch(str(value).strip().lower())
    if not match:
        raise InvalidInput(f'{value!r} is not a port. Write it as 22, "53/udp" or "41000:6006".')
    if not all(1 <= int(number) <= 65535 for number in match.group(1, 2) if number):
        raise InvalidInput(f"{value!r} is out of range. Ports go from 1 to 65535.")
    return Port(f"{int(match[2])}/{match[3] or 'tcp'}", int(match[1] or 0))


def parse_ports(value: object) -> tuple[str, ...]:
    ports: set[Port] = set(parse_each(value, parse_port))
    if len(ports) > MAX_PORTS:
        raise InvalidInput(f"{len(ports)} ports are more than the {MAX_PORTS} allowed. Forward the rest over SSH.")
    sides = [f"container port {port.inside}" for port in ports]
    sides += [f"host port {host_socket(port.inside, port.host)}" for port in ports if port.host]
    twice = sorted({side for side in sides if sides.count(side) > 1})
    if twice:
        raise InvalidInput(f"{side} is listed twice. Keep one." for side in twice)
    return tuple(str(port) for port in sorted(ports, key=lambda port: (len(port.inside), port.inside)))
