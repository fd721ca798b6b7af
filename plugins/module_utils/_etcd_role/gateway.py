"""The few calls to etcd's JSON gateway that provisioning needs, before any library is installed on the host."""

from __future__ import annotations

import http.client
import json
import ssl
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import urlsplit

from .._model.errors import Unavailable
from . import layout
from .model import Member

REQUEST_SECONDS = 5
PROBE_KEY = "L2dwdWxhYi92MS8="  # "/gpulab/v1/"

T = TypeVar("T")


def patiently(attempt: Callable[[], T], seconds: float) -> T:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except Unavailable:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.3)


class Gateway:
    def __init__(
        self,
        ca_cert: str | None = str(layout.CA_CERT),
        client_cert: str | None = str(layout.HOST_CERT),
        client_key: str | None = str(layout.HOST_KEY),
    ) -> None:
        self._ca_cert, self._client_cert, self._client_key = ca_cert, client_cert, client_key

    def call(self, endpoint: str, path: str, body: dict[str, Any]) -> dict[str, Any]:
        try:
            connection = self._connect(endpoint)
            try:
                connection.request("POST", f"/v3/{path}", json.dumps(body))
                response = connection.getresponse()
                text = response.read().decode(errors="replace")
            finally:
                connection.close()
            if response.status != 200:
                raise Unavailable(f"{endpoint}: HTTP {response.status} {text.strip()[:200]}")
            return dict(json.loads(text))
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Unavailable(f"{endpoint}: {error}") from error

    def read(self, endpoint: str) -> None:
        """A linearizable read, which only a member in touch with a quorum answers."""
        self.call(endpoint, "kv/range", {"key": PROBE_KEY, "count_only": True})

    def serves(self, endpoint: str, seconds: float) -> bool:
        try:
            patiently(lambda: self.read(endpoint), seconds)
        except Unavailable:
            return False
        return True

    def first_serving(self, endpoints: Sequence[str]) -> str:
        problems = []
        for endpoint in endpoints:
            try:
                self.read(endpoint)
                return endpoint
            except Unavailable as error:
                problems.append(str(error))
        raise Unavailable("; ".join(problems) or "no endpoint is known")

    def members(self, endpoint: str) -> list[Member]:
        listed = self.call(endpoint, "cluster/member/list", {})["members"]
        return sorted(map(_member, listed), key=lambda member: member.name)

    def members_with_health(self, endpoint: str, seconds: float = 0) -> list[Member]:
        def probe(member: Member) -> Member:
            return replace(member, up=bool(member.client_url) and self.serves(member.client_url, seconds))

        with ThreadPoolExecutor() as pool:
            return list(pool.map(probe, self.members(endpoint)))

    def _connect(self, endpoint: str) -> http.client.HTTPConnection:
        parts = urlsplit(endpoint)
        if parts.scheme == "http":
            return http.client.HTTPConnection(parts.netloc, timeout=REQUEST_SECONDS)
        context = ssl.create_default_context(cafile=self._ca_cert)
        if self._client_cert:
            context.load_cert_chain(self._client_cert, self._client_key)
        return http.client.HTTPSConnection(parts.netloc, timeout=REQUEST_SECONDS, context=context)


def _member(raw: dict[str, Any]) -> Member:
    return Member(
        name=raw.get("name", ""),
        peer_url=raw["peerURLs"][0],
        client_url=next(iter(raw.get("clientURLs") or ()), ""),
        id=str(raw["ID"]),
        learner=bool(raw.get("isLearner")),
    )
