"""Bringing a whole set of guests up and down. Names, addresses, the switch and the Ansible files are the sandbox's."""

from __future__ import annotations

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.rig import downloads, images
from tests.rig.cache import locked
from tests.rig.shell import CHECKOUT, RigError, run, say
from tests.rig.topology import DEFAULT_TOPOLOGY, read_matrix
from tests.sandbox import controller, network
from tests.sandbox.layout import DOWNLOADS_URL, Host, Sandbox, state_of

from . import disk, power, root, sriov

DEFAULT_SUITE = "trixie"
ROLE_VARIABLES = {"docker_xfs_device": "/dev/vdb"}


def find(directory: Path) -> Sandbox | None:
    rig = Sandbox.find(directory)
    if rig is not None and rig.hosts and not (rig.state / "is-vm").exists():
        raise RigError(f"{directory} is a sandbox. Use tests/sandbox/sandbox for it, or choose another directory.")
    return rig


def existing(directory: Path) -> Sandbox:
    rig = find(directory)
    if rig is None:
        raise RigError(f"There is no VM at {directory}. Start one with: tests/vm/vm up {directory}")
    return rig


def up(directory: Path, *, hosts: int, topology: Path | None, bare: bool, suite: str | None, with_sriov: bool) -> None:
    read_matrix(topology or DEFAULT_TOPOLOGY)
    with locked(state_of(directory).name):
        rig = find(directory)
        if rig is None:
            controller.refuse_foreign_files(directory)
            directory.mkdir(parents=True, exist_ok=True)
            rig = Sandbox.create(directory, suite or DEFAULT_SUITE)
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "vm", "-f", rig.ssh_key)
            if with_sriov:
                sriov.mark(rig).touch()
        elif with_sriov and not sriov.mark(rig).exists():
            raise RigError(f"{directory} has no SR-IOV cards. Take it down before asking for them.")
        elif suite not in (None, rig.suite):
            raise RigError(f"{directory} runs {rig.suite}. Take it down before asking for {suite}.")
        (rig.state / "is-vm").touch()

        cards = rig.state / "topology.txt"
        if topology or not cards.exists():
            cards.write_text((topology or DEFAULT_TOPOLOGY).read_text())
        base, archives = _prepare(rig)
        for number in range(1, max(hosts, len(rig.hosts)) + 1):
            if not disk.system_disk(Host(rig, number)).exists():
                disk.create(Host(rig, number), base, cards, archives)
        controller.write_files(rig, ROLE_VARIABLES)

        start(*rig.hosts)
        if not bare:
            _provision(rig)
    say(f"up: {', '.join(f'{host.name} ({host.address})' for host in rig.hosts)}")


def down(directory: Path) -> None:
    with locked(state_of(directory).name):
        rig = find(directory)
        if rig is None:
            return
        for host in rig.hosts:
            power.stop(host, orderly=False)
        network.remove_switch(rig)
        controller.remove_files(rig)
        rig.forget()


def start(*hosts: Host) -> None:
    network.start_switch(hosts[0].sandbox)
    for host in hosts:
        power.start(host)
    for host in hosts:
        power.wait_until_booted(host)


def sync(rig: Sandbox) -> None:
    """Replace the guests' copy of the collection with the checkout's. Unchanged files keep their bytecode."""
    pack = ["tar", "-c", "--exclude=__pycache__", "-C", str(CHECKOUT), *disk.COLLECTION_PARTS]
    archive = subprocess.run(pack, capture_output=True, check=True).stdout
    unpack = f"cd /{disk.COLLECTION} && find . -type f ! -name '*.pyc' -delete && tar -x --warning=no-timestamp"
    for host in rig.hosts:
        command = power.inside(host, ["sh", "-c", f"{unpack} && systemctl --quiet try-restart warm-python"])
        if subprocess.run(command, input=archive, check=False).returncode != 0:
            raise RigError(f"Could not copy the collection to {host.name}.")


def _prepare(rig: Sandbox) -> tuple[Path, Path]:
    """Build whatever is not cached yet, and return the root for new guests and the test images."""
    with ThreadPoolExecutor() as pool:
        base = pool.submit(sriov.guest_root if sriov.mark(rig).exists() else root.guest_root, rig.suite)
        archives = pool.submit(images.image_archives, DOWNLOADS_URL)
        power.install_qemu()
        downloads.publish(rig.state / "downloads", rig.suite)
    return base.result(), archives.result()


def _provision(rig: Sandbox) -> None:
    new = [host for host in rig.hosts if not (host.state / "provisioned").exists()]
    if new:
        say("provisioning with gpulab.core.provision")
        controller.run_playbook(rig, "gpulab.core.provision")
    for host in new:
        run(*power.inside(host, ["load-test-images", "busybox", "debian"]))
        (host.state / "provisioned").touch()
