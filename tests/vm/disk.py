"""A new guest's disks: a sandbox host's files packed into an ext4 image, and a blank one."""

from __future__ import annotations

import shutil
from pathlib import Path

from tests.rig.packages import wheels
from tests.rig.roots import ENVIRONMENT
from tests.rig.shell import CHECKOUT, VENV, link, run, write
from tests.sandbox import disk as sandbox_disk
from tests.sandbox.layout import Host
from tests.sandbox.network import GATEWAY

from .root import GUEST_FILES

DISK_BYTES = 32 * 2**30  # Both images are sparse.
COLLECTION = "opt/rig/python/ansible_collections/gpulab/core"
COLLECTION_PARTS = ("meta", "plugins")

# Each would add a second or so to every boot.
UNNEEDED_UNITS = """
    dev-mqueue.mount run-lock.mount tmp.mount systemd-journal-flush.service systemd-random-seed.service
    systemd-remount-fs.service systemd-tmpfiles-setup-dev-early.service systemd-udev-load-credentials.service
    systemd-update-done.service systemd-tmpfiles-clean.timer
""".split()

NETWORK_UNIT = """[Unit]
Description=The guest's address
DefaultDependencies=no
Before=network.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=ip address add {address}/24 dev eth0
ExecStart=ip link set eth0 up
ExecStart=ip route add default via {gateway}
"""
DISKS_ONLY = """[Service]
ExecStart=
ExecStart=udevadm trigger --action=add --subsystem-match=block
"""
WARM_SOCKET = """[Socket]
ListenSequentialPacket=/run/warm-python.socket
SocketMode=0600
"""
WARM_SERVICE = """[Service]
ExecStart=/usr/bin/python3 -P /opt/rig/warm_python.py
"""

# The mounts are made in a namespace that ends with the script, so none can be left on the machine.
PACK = """
wheels=$1 finish=$2 image=$3
mount -t overlay overlay -o "lowerdir=$PWD/base,upperdir=$PWD/upper,workdir=$PWD/work" root
mount --bind var root/var
mount --bind -o ro "$wheels" root/mnt
chroot root sh -ec "$finish"
umount root/mnt
mkfs.ext4 -q -i 131072 -J size=32 -E lazy_itable_init=0,lazy_journal_init=0 -d root "$image"
"""


def system_disk(host: Host) -> Path:
    return host.state / "system.img"


def spare_disk(host: Host) -> Path:
    """The guest's /dev/vdb."""
    return host.state / "spare.img"


def create(host: Host, base: Path, topology: Path, images: Path) -> None:
    sandbox_disk.create(host, base, topology)
    _add_machine_files(host, base)
    _add_rig_files(host.upper, images)

    partial = system_disk(host).with_suffix(".partial")
    for image in (partial, spare_disk(host)):
        with image.open("wb") as stream:
            stream.truncate(DISK_BYTES)
    arguments = (wheels(host.sandbox.suite), (GUEST_FILES / "finish.sh").read_text(), partial)
    run("unshare", "--mount", "--net", "sh", "-ec", PACK, "pack", *arguments, cwd=host.state, env=ENVIRONMENT)
    partial.rename(system_disk(host))
    for packed in (host.upper / "opt", host.state / "var"):
        shutil.rmtree(packed)


def _add_machine_files(host: Host, base: Path) -> None:
    units = host.upper / "etc/systemd/system"
    write(units / "address.service", NETWORK_UNIT.format(address=host.address, gateway=host.sandbox.address(GATEWAY)))
    link(units / "multi-user.target.wants/address.service", "../address.service")
    write(units / "systemd-udev-trigger.service.d/disks-only.conf", DISKS_ONLY)
    write(host.upper / "etc/fstab", "/dev/vda / ext4 noatime 0 0\n")
    write(units / "warm-python.socket", WARM_SOCKET)
    write(units / "warm-python.service", WARM_SERVICE)
    link(units / "sockets.target.wants/warm-python.socket", "../warm-python.socket")
    write(host.upper / "opt/rig/warm_python.py", (GUEST_FILES / "warm_python.py").read_text())
    for unit in UNNEEDED_UNITS:
        link(units / unit, "/dev/null")
    for hook in base.glob("etc/python3.*/sitecustomize.py"):
        write(host.upper / hook.relative_to(base), (GUEST_FILES / hook.name).read_text())


def _add_rig_files(root: Path, images: Path) -> None:
    """What a sandbox host sees of the machine, a guest gets a copy of."""
    ansible = next(VENV.glob("lib/python3*/site-packages/ansible"))
    no_bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ansible, root / "opt/rig/python/ansible", ignore=no_bytecode)
    for part in COLLECTION_PARTS:
        shutil.copytree(CHECKOUT / part, root / COLLECTION / part, ignore=no_bytecode)
    shutil.copytree(images, root / "opt/rig/images")
