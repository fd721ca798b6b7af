"""The host ports that a container is to have."""

from __future__ import annotations

from .._model.errors import Shortage
from .._model.host import Host
from .._model.ports import host_socket
from .._model.records import port_claim
from .._model.spec import STOPPED
from .holdings import Holdings
from .wishes import Wish


def ports_for(wish: Wish, host: Host, holdings: Holdings) -> dict[str, int]:
    """A port that was allocated stays, so an ssh line never changes."""
    own = wish.current.ports if wish.current else wish.source.ports if wish.source else {}
    published = wish.spec.published
    ports = {port.inside: port.host for port in published if port.host}
    used = {host_socket(inside, number) for inside, number in ports.items()}
    for port in published:
        if not port.host and port.inside in own and host_socket(port.inside, own[port.inside]) not in used:
            ports[port.inside] = own[port.inside]
            used.add(host_socket(port.inside, own[port.inside]))

    for inside, number in ports.items():
        if wish.current and own.get(inside) == number and (wish.live or wish.state == STOPPED):
            continue
        socket = host_socket(inside, number)
        taker = holdings.taken_by(port_claim(socket), wish.name, wish.source_id)
        if taker:
            raise Shortage(
                f"{wish.name} needs host port {socket} on {host.name}, but {taker} has it. "
                f'Free that port, or name another: "PORT:{inside}".'
            )

    for port in published:
        if port.inside not in ports:
            ports[port.inside] = _allocate(wish, port.inside, host, holdings, set(ports.values()))
    return {port.inside: ports[port.inside] for port in published}


def _allocate(wish: Wish, inside: str, host: Host, holdings: Holdings, used: set[int]) -> int:
    """The lowest number that is free for both protocols."""
    for number in host.port_range:
        claims = (port_claim(f"{number}/tcp"), port_claim(f"{number}/udp"))
        if number not in used and not any(
            claim in holdings.holders or claim in holdings.outsiders or claim in holdings.dormant for claim in claims
        ):
            return number
    raise Shortage(
        f"{wish.name} needs a host port for {inside}, but {host.port_range.start} to {host.port_range.stop - 1} "
        f"are all in use on {host.name}. Widen the range in the gpu_host role, or remove a container."
    )
