"""Looks at a host without changing it."""

from __future__ import annotations

import os
import platform
import re
import shutil
import ssl
from pathlib import Path
from urllib.parse import urlsplit

from .._model.errors import LabError, Unavailable
from .._provision.commands import run
from . import address as addresses
from . import layout, programs
from .gateway import Gateway, patiently
from .model import Member, Survey, url
from .records import ClusterRecord, DataDirectory
from .systemd import Unit

ELECTION_SECONDS = 6  # a cluster that is choosing a leader, or a member that is slow once, is not down
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def survey(
    configured_address: str, inventory_address: str, client_port: int, peer_port: int, tls: bool, state_dir: str
) -> Survey:
    record = ClusterRecord.load()
    address = addresses.choose(configured_address, record.address if record else "", inventory_address)
    lineage = record.lineage if record else None
    remembered = tuple(record.members) if record else ()

    directory = DataDirectory(state_dir)
    data = (directory.lineage() or lineage) if directory.holds_data() else None
    own = url(address, client_port, tls)
    if data and (lineage is None or data.generation > lineage.generation):
        lineage, remembered = data, ()  # the run that made this data ended before it wrote the record
    endpoints = ([own] if data and data == lineage else []) + [member.client_url for member in remembered]

    live = _live_members(list(dict.fromkeys(endpoints)))
    listening = _listening()
    busy = [port for port in (client_port, peer_port) if addresses.port_is_busy(address, port)]
    listening |= _listening()  # a member without a quorum restarts now and then
    default_unit = Unit("etcd.service").show()["LoadState"]
    system_version, system_installed = _system_etcd(default_unit)
    return Survey(
        address=address,
        name=record.name if record else "",
        lineage=lineage,
        data=data,
        remembered=remembered,
        live=live,
        well_informed=layout.CA_KEY.exists() and any(member.client_url == own and member.up for member in live),
        busy_ports=tuple(port for port in busy if (address, port) not in listening),
        ca_cert=_text(layout.CA_CERT),
        has_ca_key=layout.CA_KEY.exists(),
        certificate=_certificate(),
        has_openssl=bool(shutil.which("openssl")),
        package_manager=next(filter(shutil.which, ("apt-get", "dnf")), ""),
        system_version=system_version,
        system_installed=system_installed,
        has_default_unit=default_unit != "not-found",
        downloads=tuple(path.parent.name for path in Path(programs.DOWNLOAD_DIRECTORY).glob("[0-9]*/etcd")),
        architecture=ARCHITECTURES.get(platform.machine(), platform.machine()),
    )


def _listening() -> set[tuple[str | None, int | None]]:
    """The addresses and ports of the host's own member, if it runs."""
    flags = [flag for flag in Unit().process("cmdline") if flag.startswith("--listen-")]
    return {(parts.hostname, parts.port) for parts in (urlsplit(flag.partition("=")[2]) for flag in flags)}


def _live_members(endpoints: list[str]) -> tuple[Member, ...]:
    gateway = Gateway()
    try:
        endpoint = patiently(lambda: gateway.first_serving(endpoints), ELECTION_SECONDS if endpoints else 0)
        return tuple(gateway.members_with_health(endpoint, ELECTION_SECONDS))
    except Unavailable:
        return ()


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def _certificate() -> str:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(layout.HOST_CERT, layout.HOST_KEY)
    except OSError:
        return ""
    return _text(layout.HOST_CERT)


def _system_etcd(default_unit: str) -> tuple[str, bool]:
    """The version that /usr/bin has or could get, and whether it is there already."""
    server, client = (f"{programs.SYSTEM_DIRECTORY}/{name}" for name in ("etcd", "etcdctl"))
    release = dict(re.findall(r'^(\w+)="?([^"\n]*)', _text(Path("/etc/os-release")), re.MULTILINE))
    packaged = programs.PACKAGED.get((release.get("ID", ""), release.get("VERSION_ID", "")), "")
    if not os.path.exists(server):
        # The package would take over, enable and start an etcd.service that someone has set up by hand.
        return ("" if default_unit == "loaded" else packaged), False
    try:
        found = re.search(r"Version: (\d+\.\d+)", run(server, "--version"))
    except LabError:
        found = None
    if not found or programs.series(found[1]) < programs.OLDEST_SERIES:
        return "", False
    return (found[1], True) if os.path.exists(client) else (packaged, False)
