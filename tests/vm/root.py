"""The root file system that guests start from, with its kernel and initrd."""

from __future__ import annotations

from pathlib import Path

from tests.rig.roots import extended_root
from tests.sandbox.root import SERVER_PACKAGES

GUEST_FILES = Path(__file__).with_name("guest")
SUITES = ("trixie", "sid")
# A third the size of linux-image-amd64, but without the drivers of physical network cards.
KERNEL = "linux-image-cloud-amd64"
MACHINE_PACKAGES = ("busybox-static", "kmod", "udev")
# What the roles would install, and what the scenarios' checks use.
ROLE_PACKAGES = """
    attr docker-cli docker.io etcd-client etcd-server gnupg iptables openssl python3-apt python3-debian
    python3-packaging python3-venv rsync xfsprogs
""".split()


def guest_packages(suite: str) -> list[str]:
    packages = [*SERVER_PACKAGES, *MACHINE_PACKAGES, *ROLE_PACKAGES]
    if suite == "sid":
        packages += ["mount", "passwd"]  # There, nothing else depends on them.
    return packages


def guest_root(suite: str) -> Path:
    packages = guest_packages(suite)
    script = (GUEST_FILES / "prepare.sh").read_text()
    return extended_root("guest", suite, packages, script=script, extra=[KERNEL, *packages])
