"""The example workflow's own commands, on a runner that reaches no server. This Python stands in for its first step."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
WORKFLOW = yaml.safe_load((EXAMPLES / ".github/workflows/inventory.yml").read_text())
STEPS = {step.get("name"): step for step in WORKFLOW["jobs"]["check"]["steps"]}
INSTALL, VAULT = "Install gpulab.core", "Hand over the vault's password, if there is one"
LINT, CHECK = "Lint the YAML", "Check the inventory"

# For each host, its variables and what must be said of them.
MISTAKES = {
    "option": ("lab_containers: [{name: a, gpu: 2}]", "container a: gpu is not an option. Did you mean gpus?"),
    "port": ("lab_containers:\n- name: a\n  ports:\n  - 2222:22", 'write "2222:22" in quotes'),
    "size": ("lab_volumes: [{name: data, size: 500}]", "volume data: size: 500 has no unit"),
    "twice": ("lab_containers: [{name: a}, {name: a}]", "container a is declared 2 times"),
    "both": (
        "{lab_containers: [{name: a}], lab_fleet_containers: [{name: a}]}",
        "both for this host and for the fleet",
    ),
    "pin": ("lab_fleet_containers: [{name: a, host: lab9}]", "its host lab9 is not in gpu_hosts"),
    "variable": ("lab_container: [{name: a}]", "Did you mean lab_containers?"),
    "type": ("etcd_tls: maybe", "'etcd_tls'"),
    "card": ("sriov_pfs: [{name: ens1, vf: 4}]", "Did you mean vfs?"),
    "undefined": ("lab_containers: [{name: '{{ nobody }}'}]", "is undefined"),
    "secret": ("lab_containers: [{name: a, secret_envs: {TOKEN: hunter22}}]", "Did you mean secret_env?"),
}


class Runner:
    def __init__(self, environment, scratch):
        self.exported = scratch / "exported"
        self.exported.touch()
        # If anything tried to reach a server, it would fail here.
        cut_off = {"ANSIBLE_SSH_EXECUTABLE": "/bin/false"}
        own = {"RUNNER_TEMP": str(scratch), "GITHUB_ENV": str(self.exported)}
        self.environment = {**environment, **WORKFLOW["env"], **cut_off, **own}

    def step(self, name, repository, **settings):
        assert settings.keys() == STEPS[name].get("env", {}).keys()
        done = subprocess.run(
            ["bash", "-e", "-c", STEPS[name]["run"]],
            cwd=repository,
            env={**self.environment, **settings},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.environment.update(line.split("=", 1) for line in self.exported.read_text().splitlines())
        assert "DEPRECATION" not in done.stdout
        return done

    def passes(self, name, repository, **settings):
        done = self.step(name, repository, **settings)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def fails(self, name, repository, **settings):
        done = self.step(name, repository, **settings)
        assert done.returncode != 0, done.stdout
        return done.stdout


@pytest.fixture(scope="module")
def installed(environment, tarball, tmp_path_factory):
    runner = Runner(environment, tmp_path_factory.mktemp("runner"))
    runner.passes(INSTALL, EXAMPLES, SOURCE=str(tarball))
    return runner.environment


@pytest.fixture
def runner(installed, tmp_path_factory):
    return Runner(installed, tmp_path_factory.mktemp("runner"))


@pytest.fixture
def repository(tmp_path):
    return Path(shutil.copytree(EXAMPLES, tmp_path / "lab"))


@pytest.mark.parametrize(("directory", "hosts"), [(".", 1), ("fleet", 3)])
def test_the_examples_pass(runner, repository, directory, hosts):
    runner.passes(VAULT, repository / directory, PASSWORD="")
    runner.passes(LINT, repository / directory)
    assert runner.passes(CHECK, repository / directory).count("ok: [lab") == hosts


def test_each_mistake_is_named_under_its_host(runner, repository):
    own = "{lab_name: ours, etcd_snapshot_dir: '{{ etcd_state_dir }}-snapshots'}"
    variables = {**{host: text for host, (text, message) in MISTAKES.items()}, "sound": own}
    (repository / "inventory.yml").write_text(yaml.safe_dump({"gpu_hosts": {"hosts": dict.fromkeys(variables)}}))
    for host, text in variables.items():
        (repository / f"host_vars/{host}.yml").write_text(text)

    output = runner.fails(CHECK, repository)
    reports = dict(part.split("]", 1) for part in output.split("fatal: [")[1:])
    assert reports.keys() == MISTAKES.keys() and "ok: [sound]" in output
    assert [host for host, (text, message) in MISTAKES.items() if message not in " ".join(reports[host].split())] == []
    assert "hunter22" not in output


def test_a_key_that_is_written_twice_fails(runner, repository):
    with (repository / "host_vars/lab1.yml").open("a") as variables:
        variables.write("lab_containers: []\n")
    assert 'duplication of key "lab_containers"' in runner.fails(LINT, repository)


def test_an_inventory_without_our_group_fails(runner, repository):
    (repository / "inventory.yml").write_text("gpu_host: {hosts: {lab1: }}")
    assert "no host in the group gpu_hosts" in runner.fails(CHECK, repository)


def test_encrypted_variables_are_checked_too(runner, repository):
    variables = repository / "host_vars/lab1.yml"
    variables.write_text("lab_containers: [{name: vision, memory: lots}]")
    runner.passes(VAULT, repository, PASSWORD="two words")
    subprocess.run(["ansible-vault", "encrypt", variables], env=runner.environment, input=b"", check=True)
    runner.passes(LINT, repository)
    assert "is not a size" in runner.fails(CHECK, repository)  # Ansible 2.22 hides the value itself.


def test_a_missing_source_says_what_to_set(runner, repository):
    assert "Set the repository variable GPULAB_COLLECTION" in runner.fails(INSTALL, repository, SOURCE="")
