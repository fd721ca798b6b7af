import subprocess

import pytest


class Person:
    """Someone with a key pair and a real ssh client, who trusts nothing but the files that the lab role wrote."""

    def __init__(self, home, name):
        self.identity = home / name
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", self.identity], check=True)
        self.key = self.identity.with_suffix(".pub").read_text()
        self.options = ["-F", str(home / "ssh/ana/ssh_config"), "-i", str(self.identity)]
        for option in ("StrictHostKeyChecking=yes", "BatchMode=yes", "IdentitiesOnly=yes", "GlobalKnownHostsFile=none"):
            self.options += ["-o", option]

    def run(self, program, *arguments, stdin=""):
        command = [program, *self.options, *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300, check=False)

    def says(self, *arguments, stdin=""):
        done = self.run("ssh", *arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()


@pytest.fixture
def person(tmp_path):
    return lambda name: Person(tmp_path, name)


@pytest.fixture
def apply(lab, tmp_path):
    """Run the playbook, with these containers owned by ana."""

    def run(keys, *containers, **options):
        variables = {
            "lab_users": {"ana": {"ssh_keys": keys}},
            "lab_defaults": {"owner": "ana"},
            "lab_containers": containers,
            "lab_ssh_dir": str(tmp_path / "ssh"),
        }
        return lab.rig.playbook("apply", variables, **options)

    return run
