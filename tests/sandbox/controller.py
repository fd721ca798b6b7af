"""The files that let Ansible on the machine reach a sandbox's hosts."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tests.rig import downloads
from tests.rig.shell import CHECKOUT, DEPRECATION, VENV, RigError, link, run, write

from . import disk
from .layout import DOWNLOADS_URL, Host, Sandbox

MARK = "# Written by tests/sandbox/sandbox on every `up`. Put your own settings in group_vars/ and host_vars/.\n"
FILES = ("ansible.cfg", "inventory.yml")

CONFIG = """[defaults]
inventory = inventory.yml
collections_path = {state}/collections
callback_result_format = yaml
forks = 10
timeout = 60

[ssh_connection]
pipelining = true
ssh_args = -F /dev/null -o ControlMaster=auto -o ControlPersist=300s -o ServerAliveInterval=15 -o ServerAliveCountMax=8
control_path_dir = {state}/ssh
control_path = %(directory)s/%%h-%%p-%%r
"""


def refuse_foreign_files(directory: Path) -> None:
    for name in FILES:
        path = directory / name
        with suppress(FileNotFoundError), path.open() as existing:
            if existing.readline() != MARK:
                raise RigError(f"{path} is not a sandbox's file and would be overwritten. Choose another directory.")


def write_files(sandbox: Sandbox, role_variables: Mapping[str, str] | None = None) -> None:
    known_hosts = sandbox.state / "known_hosts"
    write(known_hosts, "".join(f"{host.address} {disk.public_key(host)}" for host in sandbox.hosts))
    link(sandbox.state / "collections/ansible_collections/gpulab/core", CHECKOUT)
    variables = {
        "ansible_user": "root",
        "docker_xfs_image_size": "4G",
        "gpu_host_timer": False,  # It would finish the changes that tests interrupt.
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_ssh_private_key_file": str(sandbox.ssh_key),
        # The key exchange that newer clients prefer is slow to compute.
        "ansible_ssh_common_args": (
            f"-o UserKnownHostsFile={known_hosts} -o IdentitiesOnly=yes -o KexAlgorithms=curve25519-sha256"
        ),
        **downloads.role_variables(DOWNLOADS_URL),
        **(role_variables or {}),
    }
    lines = ["all:", "  vars:", *(f"    {name}: {json.dumps(value)}" for name, value in variables.items())]
    lines += ["  children:", "    gpu_hosts:", "      hosts:"]
    for host in sandbox.hosts:
        lines += [f"        {host.name}:", f"          ansible_host: {host.address}"]
    write(sandbox.directory / "inventory.yml", MARK + "\n".join(lines) + "\n")
    write(sandbox.directory / "ansible.cfg", MARK + CONFIG.format(state=sandbox.state))


def remove_files(sandbox: Sandbox) -> None:
    for name in FILES:
        (sandbox.directory / name).unlink(missing_ok=True)
    with suppress(OSError):
        sandbox.directory.rmdir()


def disconnect(host: Host) -> None:
    for socket in (host.sandbox.state / "ssh").glob(f"{host.address}-*"):
        run("ssh", "-F", "/dev/null", "-S", socket, "-O", "exit", host.address, check=False)


def run_playbook(sandbox: Sandbox, playbook: str) -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    environment.update(ANSIBLE_CONFIG=str(sandbox.directory / "ansible.cfg"), LC_ALL="C.UTF-8")
    log = sandbox.state / "provision.log"
    with log.open("w") as output:
        command = [str(VENV / "bin/ansible-playbook"), playbook]
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output, check=False
        )
    if done.returncode != 0:
        raise RigError(f"{playbook} failed. The hosts are still up. {log} ends with:\n{log.read_text()[-6000:]}")
    if DEPRECATION in log.read_text():
        raise RigError(f"{playbook} uses something that is deprecated. Look for {DEPRECATION} in {log}.")
