"""Everything a test host can download, as one directory for a web server."""

from __future__ import annotations

from pathlib import Path

from . import images, toolkit
from .packages import apt_repository, wheels
from .shell import link, write


def publish(directory: Path, suite: str, python: Path | None = None) -> None:
    for name in (suite, images.SUITE):
        link(directory / "debian" / name, apt_repository(name))
    link(directory / "libnvidia-container", toolkit.repository())
    link(directory / "wheels", wheels(suite, python))
    link(directory / "simple", wheels(suite, python) / "simple")


def point_host_at(root: Path, url: str, suite: str) -> None:
    """Make apt and pip in the file system at `root` use the directory that is served at `url`."""
    write(root / "etc/apt/sources.list", f"deb [trusted=yes] {url}/debian/{suite} ./\n")
    write(root / "etc/apt/apt.conf.d/90rig", 'Acquire::Languages "none";\nAcquire::Check-Date "false";\n')
    write(root / "etc/pip.conf", f"[global]\nindex-url = {url}/simple/\ntrusted-host = {url.split('/')[2]}\n")


def role_variables(url: str) -> dict[str, str]:
    return {
        "gpu_host_pip_index_url": f"{url}/simple/",
        "nvidia_container_toolkit_repository_url": f"{url}/libnvidia-container/stable",
        "nvidia_container_toolkit_key_url": f"{url}/libnvidia-container/gpgkey",
    }
