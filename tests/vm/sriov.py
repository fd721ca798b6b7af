"""What `up --sriov` adds to a guest: two igb cards on one hub, a kernel that drives them, and a QEMU that has them."""

from __future__ import annotations

from pathlib import Path

from tests.rig.roots import extended_root
from tests.sandbox.layout import Sandbox

from . import root

KERNEL = "linux-image-amd64"
CARDS = 2
VERBS_PACKAGES = ("ibverbs-providers", "ibverbs-utils")
# The guest's udev looks at disks only, so the drivers are named. The rest of the kernel would only slow the packing.
TRIM = """
cd /usr/lib/modules/*/kernel
rm -rf sound drivers/gpu drivers/iio drivers/media drivers/scsi drivers/staging drivers/usb drivers/net/wireless
depmod "$release"
printf '%s\\n' igb igbvf >/etc/modules-load.d/sriov.conf
"""


def mark(rig: Sandbox) -> Path:
    """A file that exists if the rig's guests have the cards."""
    return rig.state / "has-sriov"


def guest_root(suite: str) -> Path:
    packages = [*root.guest_packages(suite), *VERBS_PACKAGES]
    script = (root.GUEST_FILES / "prepare.sh").read_text() + TRIM
    return extended_root("guest-sriov", suite, packages, script=script, extra=[KERNEL, *packages])


def qemu_root() -> Path:
    """Debian 12's QEMU has no igb, and with its backport the VFs never get a carrier."""
    return extended_root("qemu", "trixie", ["qemu-system-x86"], extra=["qemu-system-x86"])


def with_cards(command: list[str]) -> list[str]:
    """A QEMU command line, run by Debian 13's QEMU and with the cards. The guest sees them as eth1 and eth2."""
    base = qemu_root()
    libraries = base / "usr/lib/x86_64-linux-gnu"
    line = [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries), f"{base}/usr/bin/{command[0]}"]
    line += ["-L", f"{base}/usr/share/seabios", "-L", f"{base}/usr/share/qemu", *command[1:]]
    for card in range(CARDS):
        line += ["-device", f"pcie-root-port,id=slot{card},chassis={card + 1},addr={0x10 + card:x}"]
        line += ["-netdev", f"hubport,id=fabric{card},hubid=0"]
        line += ["-device", f"igb,bus=slot{card},netdev=fabric{card},mac=02:00:00:00:02:{card:02x}"]
    return line
