"""The host's settings: the files that the roles wrote, under what a task gives."""

from __future__ import annotations

import socket
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from .._model.errors import LabError
from .._model.spec import thaw
from .files import read_document

CONFIG_DIRECTORY = Path("/etc/gpulab")
STATE_DIRECTORY = Path("/var/lib/gpulab")


@dataclass(frozen=True)
class Config:
    host: str
    address: str
    docker_host: str = "unix:///var/run/docker.sock"
    docker_timeout: int = 120
    first_port: int = 40000
    last_port: int = 49999
    allowed_mounts: tuple[str, ...] = ()
    etcd_endpoints: tuple[str, ...] = ()
    etcd_ca_cert: str | None = None
    etcd_client_cert: str | None = None
    etcd_client_key: str | None = None

    def __post_init__(self) -> None:
        if not self.host or "/" in self.host:
            raise LabError(f"{self.host!r} cannot name a host in etcd. Use a name with no '/'.")
        if self.docker_timeout < 1:
            raise LabError(f"docker_timeout is {self.docker_timeout}. Give 1 or more seconds.")
        if not 1 <= self.first_port <= self.last_port <= 65535:
            raise LabError(f"{self.first_port} to {self.last_port} is no range of ports. Correct it in gpu_host.")


def load_config(overrides: Mapping[str, Any], directory: Path = CONFIG_DIRECTORY) -> Config:
    etcd = read_document(directory / "etcd.json") or {}
    layers = (
        {"host": socket.gethostname()},
        read_document(directory / "config.json") or {},
        {f"etcd_{key}": value for key, value in etcd.items()},
        overrides,
    )
    known = {item.name for item in fields(Config)}
    settings = {key: value for layer in layers for key, value in layer.items() if key in known and value is not None}
    return Config(**thaw({"address": settings["host"], **settings}))
