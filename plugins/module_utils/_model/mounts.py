"""Volumes and host paths in a container."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass

from .errors import InvalidInput
from .values import parse_each, parse_name

LOGIN_DIRECTORY = "/.gpulab"


@dataclass(frozen=True)
class Mount:
    source: str
    target: str
    read_only: bool = False

    @property
    def is_host_path(self) -> bool:
        return self.source.startswith("/")

    def __str__(self) -> str:
        return f"{self.source}:{self.target}{':ro' if self.read_only else ''}"


def is_within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def parse_mount(value: object) -> Mount:
    parts = value.strip().split(":") if isinstance(value, str) and value.strip().isprintable() else []
    if len(parts) < 2 or parts[2:] not in ([], ["ro"], ["rw"]):
        raise InvalidInput(
            f'{value!r} is not a mount. Write "data:/root/data" or "/nfs/sets:/sets:ro", with no space after a colon.'
        )
    source, target = parts[:2]
    if not target.startswith("/"):
        raise InvalidInput(f"{value!r} has a relative path in the container. Start it with '/'.")
    if not source.startswith("/") and ("/" in source or source.startswith(("~", "."))):
        raise InvalidInput(f"{value!r} has a relative host path. Start it with '/', or name a volume.")
    target = _normal(target)
    if target == "/" or is_within(target, LOGIN_DIRECTORY):
        raise InvalidInput(f"{value!r} would cover {target} in the container. Choose another directory.")
    return Mount(_normal(source) if source.startswith("/") else parse_name(source), target, parts[2:] == ["ro"])


def parse_mounts(value: object) -> tuple[str, ...]:
    mounts: set[Mount] = set(parse_each(value, parse_mount))
    targets = [mount.target for mount in mounts]
    twice = sorted({target for target in targets if targets.count(target) > 1})
    if twice:
        raise InvalidInput(f"two things are mounted on {target}. Keep one." for target in twice)
    return tuple(str(mount) for mount in sorted(mounts, key=lambda mount: mount.target))


def _normal(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))
