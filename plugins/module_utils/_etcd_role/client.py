"""Tells the host's modules and etcdctl where etcd is, once it has answered."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from urllib.parse import urlsplit

from .._model.errors import LabError, Unavailable
from . import layout
from .changes import Changes
from .gateway import Gateway, patiently
from .model import Lineage
from .records import ClusterRecord, encode


def use_own_cluster(
    changes: Changes, endpoints: Sequence[str], lineage: Lineage, name: str, address: str, timeout: float
) -> list[str]:
    gateway = Gateway()
    try:
        listed = patiently(lambda: gateway.members(gateway.first_serving(endpoints)), timeout)
    except Unavailable as error:
        if changes.check_mode:  # the members that this run would have started are not there
            changes.note(f"write {layout.CLIENT_CONFIG}")
            return list(endpoints)
        raise LabError(
            f"No etcd member with a quorum answers {name}: {error}. Check that most members are up and that no "
            "firewall is in the way. If most are lost for good, run the playbook gpulab.core.etcd_restore."
        ) from error
    members = [member for member in listed if member.client_url and not member.learner]
    ordered = [member.client_url for member in sorted(members, key=lambda member: member.name != name)]
    tls = endpoints[0].startswith("https:")
    _write(
        changes, ordered, *(str(path) if tls else None for path in (layout.CA_CERT, layout.HOST_CERT, layout.HOST_KEY))
    )
    changes.file(layout.CLUSTER_RECORD, ClusterRecord(lineage, name, address, members).text(), 0o644)
    return ordered


def use_external_cluster(
    changes: Changes, endpoints: Sequence[str], ca_cert: str | None, client_cert: str | None, client_key: str | None
) -> list[str]:
    cleaned = [_checked_endpoint(endpoint) for endpoint in endpoints]
    if bool(client_cert) != bool(client_key):
        raise LabError("Set both etcd_external_client_cert and etcd_external_client_key, or neither.")
    for path in filter(None, (ca_cert, client_cert, client_key)):
        if not (os.path.isabs(path) and os.path.isfile(path)):
            raise LabError(
                f"{path} is not a file on this host. The etcd_external_* paths are absolute, and on the host."
            )
    try:
        patiently(lambda: Gateway(ca_cert, client_cert, client_key).first_serving(cleaned), 5)
    except Unavailable as error:
        raise LabError(
            f"The external etcd does not answer: {error}. Check etcd_external_endpoints and the certificates. "
            "It must be 3.4 or later, with its JSON gateway on (--enable-grpc-gateway)."
        ) from error
    _write(changes, cleaned, ca_cert, client_cert, client_key)
    return cleaned


def _checked_endpoint(endpoint: str) -> str:
    try:
        parts = urlsplit(endpoint)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port and not parts.path.strip("/"):
            return f"{parts.scheme}://{parts.netloc}"
    except ValueError:
        pass
    raise LabError(f"etcd_external_endpoints has {endpoint!r}. Write each one like https://etcd1.example.org:2379.")


def _write(changes: Changes, endpoints: list[str], *paths: str | None) -> None:
    changes.directory(layout.CLIENT_CONFIG.parent, 0o755)
    config = {"endpoints": endpoints, **dict(zip(("ca_cert", "client_cert", "client_key"), paths))}
    changes.file(layout.CLIENT_CONFIG, encode(config), 0o644)
    variables = {"ENDPOINTS": ",".join(endpoints), **dict(zip(("CACERT", "CERT", "KEY"), paths))}
    lines = [f"export ETCDCTL_{name}={shlex.quote(value)}\n" for name, value in variables.items() if value]
    changes.file(layout.ETCDCTL_ENVIRONMENT, "".join(lines), 0o644)
