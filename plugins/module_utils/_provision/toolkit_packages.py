"""NVIDIA's signed repository, and the toolkit's packages at the wanted version."""

from __future__ import annotations

import glob
import re
from dataclasses import dataclass

from .._model.errors import LabError
from . import packages, paths, systemd
from .machine import Distribution

MAIN = "nvidia-container-toolkit"
PIN_FILE = "/etc/apt/preferences.d/gpulab-nvidia-container-toolkit"
_FAMILY = (MAIN, f"{MAIN}-base", "libnvidia-container-tools", "libnvidia-container1")
_KEY = "/etc/apt/keyrings/gpulab-nvidia-container-toolkit.asc"
_SOURCES = "/etc/apt/sources.list.d/gpulab-nvidia-container-toolkit.list"
_REPO = "/etc/yum.repos.d/gpulab-nvidia-container-toolkit.repo"


@dataclass(frozen=True)
class Source:
    url: str
    key_url: str
    version: str  # empty for any


def full_version(text: str) -> str:
    """NVIDIA's release notes say 1.17.8, and its packages 1.17.8-1."""
    found = re.fullmatch(r"v?(\d+\.\d+\.\d+(?:~\w+\.\d+)?)(-\d+)?", text.strip())
    if text and not found:
        raise LabError(f"nvidia_container_toolkit_version is {text!r}. Give a whole version, such as 1.17.8-1.")
    return found[1] + (found[2] or "-1") if found else ""


def pin_text(version: str) -> str | None:
    """The four packages depend on each other's exact version. Above 1000, apt also goes back to it."""
    if not version:
        return None
    return f"{systemd.HEADER}Package: {' '.join(_FAMILY)}\nPin: version {version}\nPin-Priority: 1001\n"


def pin_files(distribution: Distribution, source: Source) -> dict[str, str | None]:
    if distribution.family == "debian":
        return {PIN_FILE: pin_text(source.version)}
    return {_REPO: _repo_text(source)} if paths.read(_REPO) else {}


def _repo_text(source: Source) -> str:
    only = f"*-{source.version}.*" if source.version else ""
    url = f"{source.url}/rpm/$basearch"
    return packages.dnf_repository(f"gpulab-{MAIN}", url, source.key_url, signed_metadata=True, only=only)


def _is_already_listed(url: str) -> bool:
    """apt stops working when two entries name one repository with different keys."""
    patterns = ("/etc/apt/sources.list", "/etc/apt/sources.list.d/*.list", "/etc/apt/sources.list.d/*.sources")
    files = [path for pattern in (*patterns, "/etc/yum.repos.d/*.repo") for path in glob.glob(pattern)]
    entry = re.compile(rf"^[^#\n]*{re.escape(url)}/(deb|rpm)/", re.MULTILINE)
    return any(entry.search(paths.read(path) or "") for path in files if path not in (_SOURCES, _REPO))


def fetch_key(source: Source) -> str | None:
    """None if the admin has set this repository up, with a key of their own."""
    if _is_already_listed(source.url):
        return None
    from ansible.module_utils.urls import open_url  # Slow to import, and seldom needed.

    try:
        key = open_url(source.key_url, timeout=60).read(1024**2).decode("ascii", "replace")
    except (OSError, ValueError) as error:
        raise LabError(
            f"Cannot fetch NVIDIA's signing key from {source.key_url} ({error}). Behind a mirror, set "
            "nvidia_container_toolkit_key_url and nvidia_container_toolkit_repository_url."
        ) from error
    if "-----BEGIN PGP PUBLIC KEY BLOCK-----" not in key:
        raise LabError(
            f"{source.key_url} is not an ASCII-armoured OpenPGP key. Check nvidia_container_toolkit_key_url."
        )
    return str(key)


def install(distribution: Distribution, source: Source, key: str | None) -> None:
    """A failure leaves the package manager's configuration as it was, so that the host's updates go on working."""
    debian = distribution.family == "debian"
    files = pin_files(distribution, source)
    if key and debian:
        files.update({_KEY: key, _SOURCES: f"{systemd.HEADER}deb [signed-by={_KEY}] {source.url}/deb/$(ARCH) /\n"})
    elif key:
        files[_REPO] = _repo_text(source)
    elif debian:
        files[_SOURCES] = None
    before = {path: paths.read(path) for path in files}
    try:
        for path, text in files.items():
            paths.put(path, text)
        if key and debian:
            _verify(source)
        packages.refresh(distribution)
        pinned = [f"{name}{'=' if debian else '-'}{source.version}" for name in _FAMILY]
        packages.install(distribution, pinned if source.version else [MAIN])
    except LabError:
        for path, text in before.items():
            paths.put(path, text)
        raise


def _verify(source: Source) -> None:
    try:
        packages.refresh_strictly(_SOURCES)
    except LabError as error:
        raise LabError(
            f"The repository {source.url} is out of reach, or not signed by the key at {source.key_url}. Nothing was "
            f"installed. Check nvidia_container_toolkit_repository_url and nvidia_container_toolkit_key_url. {error}"
        ) from error
