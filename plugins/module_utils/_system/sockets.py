"""Ports that programs on the host listen on."""

from __future__ import annotations

from pathlib import Path

_WAITING = {"tcp": "0A", "udp": "07"}  # The kernel's codes for listening, and for bound with no peer.


def listening() -> frozenset[str]:
    sockets = set()
    for protocol, state in _WAITING.items():
        for table in (Path("/proc/net", protocol), Path("/proc/net", f"{protocol}6")):
            rows = [line.split() for line in table.read_text().splitlines()[1:]] if table.exists() else []
            sockets |= {f"{int(row[1].rpartition(':')[2], 16)}/{protocol}" for row in rows if row[3] == state}
    return frozenset(sockets)
