"""Debian root file systems: a minimal one for each suite, and copies of it with more packages."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from .cache import cached
from .packages import apt_repository
from .shell import SYSTEM_PATH, run, write

DPKG_OPTIONS = (
    "force-unsafe-io",
    "path-exclude=/usr/share/doc/*",
    "path-exclude=/usr/share/info/*",
    "path-exclude=/usr/share/locale/*",
    "path-exclude=/usr/share/man/*",
)
ENVIRONMENT = {"PATH": SYSTEM_PATH, "LC_ALL": "C.UTF-8", "DEBIAN_FRONTEND": "noninteractive", "HOME": "/root"}

ENTER = """
root=$1 repository=$2; shift 2
mount -t proc proc "$root/proc"
mount --bind -o ro "$repository" "$root/mnt"
exec chroot "$root" "$@"
"""
INSTALL = """
printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d
echo 'deb [trusted=yes] file:/mnt ./' > /etc/apt/sources.list
apt-get -oAcquire::Check-Date=false update
apt-get install --yes --no-install-recommends "$@"
rm -rf /usr/sbin/policy-rc.d /etc/apt/sources.list /var/lib/apt/lists/*_* /var/cache/apt/*.bin
"""


def minimal_root(suite: str) -> Path:
    """Essential packages and apt, with no package source."""

    def build(target: Path) -> None:
        merged_usr = ["--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr"] if suite == "bookworm" else []
        options = [f"--dpkgopt={option}" for option in DPKG_OPTIONS]
        source = f"deb [trusted=yes] copy://{apt_repository(suite)} ./"
        bootstrap = ["mmdebstrap", "--mode=root", "--variant=apt", *merged_usr, *options, suite, str(target), source]
        run("unshare", "--mount", *bootstrap, env=ENVIRONMENT)
        (target / "etc/apt/sources.list").unlink()
        write(target / "etc/resolv.conf", "")
        write(target / "etc/hostname", "localhost\n")

    return cached(f"minimal-{suite}", DPKG_OPTIONS, build)


def extended_root(
    name: str,
    suite: str,
    packages: Sequence[str],
    parent: Path | None = None,
    script: str = "",
    extra: Sequence[str] = (),
) -> Path:
    """A copy of `parent` (default: the minimal root) with `packages` installed and then `script` run inside it.

    `extra` names the packages that the suite's usual repository does not offer.
    """
    base = parent or minimal_root(suite)

    def build(target: Path) -> None:
        run("cp", "--archive", "--reflink=auto", f"{base}/.", target)
        isolated = ["unshare", "--mount", "--pid", "--net", "--uts", "--fork"]
        inside = ["sh", "-ec", INSTALL + script, "install", *packages]
        run(*isolated, "sh", "-ec", ENTER, "enter", target, apt_repository(suite, extra), *inside, env=ENVIRONMENT)

    return cached(f"{name}-{suite}", (base.name, sorted(packages), INSTALL, script), build)
