"""A new host's disk: its own files, in an overlay on a cached root."""

from __future__ import annotations

import shutil
import uuid
from pathlib import Path

from tests.rig import downloads, driver, images
from tests.rig.shell import link, run, write

from . import host_python
from .layout import DOWNLOADS_URL, MAX_HOSTS, Host

HOST_KEY = "etc/ssh/ssh_host_ed25519_key"
SSHD = f"""HostKey /{HOST_KEY}
UsePAM no
MaxStartups 100
MaxSessions 100
"""


def create(host: Host, base: Path, topology: Path) -> None:
    shutil.rmtree(host.state, ignore_errors=True)
    root = host.upper
    for directory in (root / "etc/ssh", host.state / "work", host.state / "root"):
        directory.mkdir(parents=True)
    run("cp", "--archive", base / "var", host.state / "var")

    neighbours = (Host(host.sandbox, number) for number in range(1, MAX_HOSTS + 1))
    names = "".join(f"{neighbour.address} {neighbour.name}\n" for neighbour in neighbours)
    write(root / "etc/hosts", f"127.0.0.1 localhost\n::1 localhost\n{names}")
    write(root / "etc/hostname", f"{host.name}\n")
    write(root / "etc/machine-id", f"{uuid.uuid4().hex}\n")
    write(root / "usr/local/sbin/sandbox-init", Path(__file__).with_name("init.sh").read_text(), 0o755)

    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", host.name, "-f", root / HOST_KEY)
    write(root / "etc/ssh/sshd_config.d/sandbox.conf", SSHD)
    write(root / "root/.ssh/authorized_keys", host.sandbox.ssh_key.with_suffix(".pub").read_text(), 0o600)
    (root / "root").chmod(0o700)

    site = root / "usr/lib/python3/dist-packages"
    write(site / "zip_bytecode.py", Path(__file__).with_name("zip_bytecode.py").read_text())
    write(site / "zip_bytecode.pth", "import zip_bytecode\n")
    (host.state / "var/cache/zip-bytecode").mkdir()

    if python := host_python.of(host.sandbox):
        link(root / "usr/local/bin/python3", python)

    downloads.point_host_at(root, DOWNLOADS_URL, host.sandbox.suite)
    images.install_loader(root)
    driver.install(root, host.name, topology)
    if (root / "var").exists():
        run("cp", "--archive", root / "var", host.state)
        shutil.rmtree(root / "var")
    link(host.base, base)


def public_key(host: Host) -> str:
    return (host.upper / f"{HOST_KEY}.pub").read_text()
