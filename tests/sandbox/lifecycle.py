"""Bringing a whole sandbox up and down."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.rig import downloads, images
from tests.rig.cache import locked
from tests.rig.shell import CHECKOUT, VENV, RigError, link, run, say
from tests.rig.topology import DEFAULT_TOPOLOGY, read_matrix

from . import controller, disk, host_python, network, power, root
from .layout import DOWNLOADS_URL, Host, Sandbox, state_of

DEFAULT_SUITE = "bookworm"
# Left to itself, docker_xfs would reserve half of the machine's free disk for each host.
ROLE_VARIABLES = {"docker_xfs_image_size": "8G"}
# Trimming hands the unused part of that image back to the machine.
FINISH = """
findmnt --list --noheadings --types xfs --output TARGET | head -n 1 | xargs -r fstrim
load-test-images
"""


def up(directory: Path, *, hosts: int, topology: Path | None, bare: bool, suite: str | None) -> None:
    read_matrix(topology or DEFAULT_TOPOLOGY)
    matrix = (topology or DEFAULT_TOPOLOGY).read_text()
    python = host_python.asked_for()
    with locked(state_of(directory).name):
        sandbox = Sandbox.find(directory)
        if sandbox is None:
            controller.refuse_foreign_files(directory)
            directory.mkdir(parents=True, exist_ok=True)
            sandbox = Sandbox.create(directory, suite or DEFAULT_SUITE)
            host_python.choose(sandbox, python)
        elif suite not in (None, sandbox.suite):
            raise RigError(f"{directory} runs {sandbox.suite}. Take it down before asking for {suite}.")

        # Hosts that are added later get the same cards, unless a topology is given again.
        cards = sandbox.state / "topology.txt"
        if topology or not cards.exists():
            cards.write_text(matrix)
        base = _prepare(sandbox, bare=bare)
        for number in range(len(sandbox.hosts) + 1, hosts + 1):
            disk.create(Host(sandbox, number), base, cards)
        controller.write_files(sandbox, {**ROLE_VARIABLES, **host_python.variables(sandbox)})

        network.start_switch(sandbox)
        for host in sandbox.hosts:
            power.start(host)
        for host in sandbox.hosts:
            power.wait_until_booted(host)
        if not bare:
            _provision(sandbox)
    say(f"up: {', '.join(f'{host.name} ({host.address})' for host in sandbox.hosts)}")


def down(directory: Path) -> None:
    with locked(state_of(directory).name):
        sandbox = Sandbox.find(directory)
        if sandbox is None:
            return
        for host in sandbox.hosts:
            stop(host, orderly=False)
        network.remove_switch(sandbox)
        controller.remove_files(sandbox)
        sandbox.forget()


def start(host: Host) -> None:
    network.start_switch(host.sandbox)
    power.start(host)
    power.wait_until_booted(host)


def stop(host: Host, *, orderly: bool) -> None:
    controller.disconnect(host)
    power.stop(host, orderly=orderly)


def _prepare(sandbox: Sandbox, *, bare: bool) -> Path:
    """Build whatever is not cached yet, and return the root for new hosts."""
    with ThreadPoolExecutor() as pool:
        base = pool.submit(root.bare_root if bare else root.stocked_root, sandbox.suite)
        archives = pool.submit(images.image_archives, DOWNLOADS_URL)
        downloads.publish(sandbox.state / "downloads", sandbox.suite, host_python.of(sandbox))
    shared = sandbox.state / "shared/opt/rig"
    link(shared / "images", archives.result())
    link(shared / "python/ansible", next(VENV.glob("lib/python3*/site-packages/ansible")))
    link(shared / "python/ansible_collections/gpulab/core", CHECKOUT)
    if not sandbox.ssh_key.exists():
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "sandbox", "-f", sandbox.ssh_key)
    return base.result()


def _provision(sandbox: Sandbox) -> None:
    new = [host for host in sandbox.hosts if not (host.state / "provisioned").exists()]
    if not new:
        return
    say("provisioning with gpulab.core.provision")
    controller.run_playbook(sandbox, "gpulab.core.provision")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: run(*power.inside(host, ["sh", "-c", FINISH])), new))
    for host in new:
        (host.state / "provisioned").touch()
