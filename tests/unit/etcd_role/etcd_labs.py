"""Labs in various states, as the etcd role's survey would report them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ansible_collections.gpulab.core.plugins.module_utils._etcd_role.membership import Lab
from ansible_collections.gpulab.core.plugins.module_utils._etcd_role.model import Lineage, Member, Survey, quorum

OURS = Lineage("ours", 10)
FRESH = Lineage("fresh", 5)


def address(host: str) -> str:
    return f"192.0.2.{ord(host)}"


def entry(host: str, **changes: Any) -> Member:
    return replace(
        Member(host, f"https://{address(host)}:2380", f"https://{address(host)}:2379", f"id-{host}"), **changes
    )


def lab(
    hosts: Iterable[str],
    members: Iterable[str] = "",
    *,
    new: Iterable[str] = "",
    wiped: Iterable[str] = "",
    stopped: Iterable[str] = "",
    unreachable: Iterable[str] = "",
    limit: Iterable[str] | None = None,
    **options: Any,
) -> Lab:
    """Each host is one letter. `new` hosts have nothing on them, and `wiped` ones have lost only etcd's data."""
    down = {*new, *wiped, *stopped, *unreachable}
    roster = tuple(entry(host, up=host not in down) for host in members)
    live = roster if sum(member.up for member in roster) >= quorum(len(roster)) else ()
    surveys = {}
    for host in (host for host in hosts if host not in unreachable):
        surveys[host] = Survey(address(host), package_manager="apt-get", system_version="3.4")
        if roster and host not in new:
            data = OURS if host in members and host not in wiped else None
            remembered = tuple(entry(name, id="") for name in members)
            surveys[host] = replace(surveys[host], name=host, lineage=OURS, data=data, remembered=remembered, live=live)
    playing = tuple(host for host in surveys if limit is None or host in limit)
    return Lab(tuple(hosts), playing, surveys, FRESH, **options)


def altered(original: Lab, hosts: Iterable[str], **changes: Any) -> Lab:
    surveys = {host: replace(original.surveys[host], **changes) for host in hosts}
    return replace(original, surveys={**original.surveys, **surveys})
