"""etcd's JSON gateway, with failover between endpoints."""

from __future__ import annotations

import base64
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from .._model.errors import LabError, Unavailable
from .config import Config
from .libraries import library

MAX_OPERATIONS = 128

_RANGES = 20  # In one request, so that a reply stays at a few megabytes.
_TIMEOUTS = (2, 8)  # To connect, and to answer. etcd itself gives up on a request after 7 seconds.
_ELECTION = 4  # Seconds to keep asking members that answer, but have no leader.


@dataclass(frozen=True)
class Item:
    value: bytes
    revision: int


class Etcd:
    def __init__(self, config: Config) -> None:
        if not config.etcd_endpoints:
            raise LabError(
                f"{config.host} knows no etcd. Run the playbook gpulab.core.provision, or set etcd_endpoints."
            )
        for path in (config.etcd_ca_cert, config.etcd_client_cert, config.etcd_client_key):
            if path and not os.access(path, os.R_OK):
                raise LabError(f"{path}, needed for etcd, cannot be read. Run as root, after gpulab.core.provision.")
        self._gateway = library("etcd3gw")
        self._repeated = False  # Whether the last request had to be sent more than once.
        self._errors = library("etcd3gw.exceptions")
        self._clients = [(endpoint, self._connect(endpoint, config)) for endpoint in config.etcd_endpoints]

    def _connect(self, endpoint: str, config: Config) -> Any:
        try:
            url = urlsplit(endpoint if "://" in endpoint else f"http{'s' * bool(config.etcd_ca_cert)}://{endpoint}")
            port = url.port or 2379
        except ValueError as error:
            raise LabError(f"{endpoint!r} is no etcd endpoint. Write it as https://host:2379.") from error
        client = self._gateway.Etcd3Client(
            host=url.hostname or "",
            port=port,
            protocol=url.scheme,
            ca_cert=config.etcd_ca_cert,
            cert_cert=config.etcd_client_cert,
            cert_key=config.etcd_client_key,
            timeout=_TIMEOUTS,
            api_path="/v3/",
        )
        client.session.trust_env = False  # A proxy that is set for downloads must not get the cluster's traffic.
        return client

    def read(self, prefix: str) -> dict[str, Item]:
        """Every key under a prefix, at one revision."""
        return _items(self._post("kv/range", _range(prefix)))

    def read_each(self, prefixes: Sequence[str]) -> dict[str, dict[str, Item]]:
        """By prefix, in few requests."""
        found = {}
        for start in range(0, len(prefixes), _RANGES):
            batch = prefixes[start : start + _RANGES]
            reply = self._post("kv/txn", {"success": [{"request_range": _range(prefix)} for prefix in batch]})
            found.update({prefix: _items(part["response_range"]) for prefix, part in zip(batch, reply["responses"])})
        return found

    def commit(self, expected: Mapping[str, int], changes: Mapping[str, bytes | None]) -> int | None:
        """Write if each expected key is at its revision (0 for absent), and return the new revision, or None.

        A value of None deletes the key, or everything under it if it ends in a slash.
        """
        reply = self._post(
            "kv/txn",
            {
                "compare": [
                    {"key": _encode(key), "target": "MOD", "result": "EQUAL", "mod_revision": revision}
                    for key, revision in expected.items()
                ],
                "success": [_operation(key, value) for key, value in changes.items()],
            },
        )
        if reply.get("succeeded"):
            return int(reply["header"]["revision"])
        return self._committed_earlier(expected, changes) if self._repeated else None

    def _committed_earlier(self, expected: Mapping[str, int], changes: Mapping[str, bytes | None]) -> int | None:
        """A transaction that was sent twice fails its own comparisons if only the first reply was lost."""
        found = {key: self.read(key).get(key) for key in expected if key in changes}
        if any((item.value if item else None) != changes[key] for key, item in found.items()):
            return None
        return max((item.revision for item in found.values() if item), default=1)

    def _post(self, path: str, body: dict[str, Any]) -> Any:
        deadline = time.monotonic() + _ELECTION
        self._repeated = False
        while True:
            reasons = {}
            for position, (endpoint, client) in enumerate(self._clients):
                try:
                    reply = client.post(client.get_url(path), json=body)
                except (self._errors.Etcd3Exception, OSError) as error:
                    reasons[endpoint] = _reason(str(getattr(error, "detail_text", None) or error))
                    self._repeated = True
                    continue
                self._clients = self._clients[position:] + self._clients[:position]
                return reply
            if time.monotonic() > deadline or not any(reason in _PASSING for reason in reasons.values()):
                details = "; ".join(f"{endpoint}: {reason}" for endpoint, reason in reasons.items())
                raise Unavailable(
                    f"etcd does not answer ({details}). Running containers are not affected. "
                    "Check systemctl status gpulab-etcd on its members, then run again."
                )
            time.sleep(0.3)


_PASSING = ("no leader", "leader changed", "Connection aborted")


def _items(reply: Mapping[str, Any]) -> dict[str, Item]:
    return {
        base64.b64decode(item["key"]).decode(): Item(base64.b64decode(item.get("value", "")), int(item["mod_revision"]))
        for item in reply.get("kvs", ())
    }


def _reason(text: str) -> str:
    known = (*_PASSING, "Connection refused", "timed out", "No route to host", "certificate verify failed")
    return next((phrase for phrase in known if phrase in text), text.strip()[-200:])


def _encode(data: str | bytes) -> str:
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def _range(prefix: str) -> dict[str, str]:
    return {"key": _encode(prefix), "range_end": _encode(prefix[:-1] + chr(ord(prefix[-1]) + 1))}


def _operation(key: str, value: bytes | None) -> dict[str, Any]:
    if value is not None:
        return {"request_put": {"key": _encode(key), "value": _encode(value)}}
    return {"request_delete_range": _range(key) if key.endswith("/") else {"key": _encode(key)}}
