"""Finds the address on which a host's etcd listens."""

from __future__ import annotations

import errno
import fcntl
import ipaddress
import socket
import struct
from pathlib import Path

from .._model.errors import LabError

SIOCGIFADDR = 0x8915


def choose(configured: str, previous: str, inventory_address: str) -> str:
    """The configured address; else the one in use, the one Ansible connects to, or the default route's."""
    if configured:
        try:
            address = str(ipaddress.ip_address(configured))
        except ValueError:
            raise LabError(f"etcd_address is {configured!r}, which is not an IP address.") from None
        if ipaddress.ip_address(address).is_unspecified or _bind(address, 0):
            raise LabError(f"etcd_address is {address}, which is not an address of this host. See `ip address`.")
        return address
    if previous and _is_own(previous):
        return previous
    return next(filter(_is_own, _resolve(inventory_address) + _of_default_routes()), "127.0.0.1")


def port_is_busy(address: str, port: int) -> bool:
    return _bind(address, port) == errno.EADDRINUSE


def _is_own(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    return not (parsed.is_loopback or parsed.is_link_local or _bind(address, 0))


def _bind(address: str, port: int) -> int | None:
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((address, port))
    except OSError as error:
        return error.errno
    return None


def _resolve(name: str) -> list[str]:
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return [str(entry[4][0]) for entry in sorted(found, key=lambda entry: entry[0] != socket.AF_INET)]


def _of_default_routes() -> list[str]:
    routes = [line.split() for line in Path("/proc/net/route").read_text(encoding="utf-8").splitlines()[1:]]
    addresses = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for interface in (route[0] for route in routes if route[1] == route[7] == "00000000"):
            try:
                reply = fcntl.ioctl(probe, SIOCGIFADDR, struct.pack("256s", interface.encode()))
            except OSError:
                continue
            addresses.append(socket.inet_ntoa(reply[20:24]))
    return addresses
