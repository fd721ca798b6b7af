"""A running sandbox or VM, as the scenarios' tests see it."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml

CHECKOUT = Path(__file__).resolve().parents[3]
DEFAULT_RIG = "tests/sandbox/sandbox"
COMMAND_SECONDS = 1200  # Only ends a hang. No test may depend on it.

_RECAP = re.compile(r"^(\S+)\s+: ok=\d+\s+changed=(\d+)", re.MULTILINE)
T = TypeVar("T")


@dataclass(frozen=True)
class PlaybookResult:
    returncode: int
    stdout: str
    """With stderr mixed in."""
    changed: dict[str, int]


@dataclass(frozen=True)
class Rig:
    dir: Path
    program: Path = CHECKOUT / DEFAULT_RIG

    @property
    def addresses(self) -> dict[str, str]:
        inventory = yaml.safe_load((self.dir / "inventory.yml").read_text())
        group = inventory.get("gpu_hosts") or inventory["all"]["children"]["gpu_hosts"]
        return {name: variables["ansible_host"] for name, variables in group["hosts"].items()}

    @property
    def hosts(self) -> list[str]:
        return list(self.addresses)

    def control(self, action: str, *arguments: str) -> None:
        """Run one of the rig's own commands: `control("stop", "lab2")`, `control("up", "--hosts", "4", "--bare")`."""
        _checked(_run([str(self.program), action, str(self.dir), *arguments]), f"{action} {shlex.join(arguments)}")

    def run(
        self, command: str, host: str = "lab1", stdin: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Run a shell command as root on a host."""
        done = _run([str(self.program), "exec", str(self.dir), host, "bash", "-c", command], stdin)
        return _checked(done, f"on {host}, `{command}`") if check else done

    def out(self, command: str, host: str = "lab1", stdin: str | None = None, check: bool = True) -> str:
        return self.run(command, host, stdin, check).stdout.strip()

    def playbook(
        self,
        playbook: str | Path,
        extra_vars: Mapping[str, Any] | None = None,
        args: Sequence[str] = (),
        check: bool = True,
    ) -> PlaybookResult:
        """Run a playbook, given as a path, as `gpulab.core.site` or as `site`."""
        name = f"gpulab.core.{playbook}" if str(playbook).isidentifier() else str(playbook)
        command = [str(CHECKOUT / ".venv/bin/ansible-playbook"), name, *map(str, args)]
        if extra_vars:
            command += ["--extra-vars", json.dumps(extra_vars)]
        done = _run(command, environment=self.ansible_environment(), stderr=subprocess.STDOUT)
        if check:
            _checked(done, name)
        assert "[DEPRECATION WARNING]" not in done.stdout, done.stdout
        changed = {host: int(count) for host, count in _RECAP.findall(done.stdout)}
        return PlaybookResult(done.returncode, done.stdout, changed)

    def ansible_environment(self) -> dict[str, str]:
        """The rig's configuration, in place of whatever Molecule or the user has set."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        return {
            **inherited,
            "ANSIBLE_CONFIG": str(self.dir / "ansible.cfg"),
            "ANSIBLE_NOCOLOR": "1",
            "LC_ALL": "C.UTF-8",
        }

    def module(
        self, name: str, args: Mapping[str, Any], host: str = "lab1", check_mode: bool = False, diff: bool = False
    ) -> dict[str, Any]:
        """Run the real module file on a host, without the controller. A result with `failed` is returned too."""
        arguments = {**args, "_ansible_check_mode": check_mode, "_ansible_diff": diff, "_ansible_module_name": name}
        done = self.run(self.module_command(name), host, json.dumps({"ANSIBLE_MODULE_ARGS": arguments}), check=False)
        try:
            result: dict[str, Any] = json.loads(done.stdout)
        except ValueError:
            raise AssertionError(
                f"{name} gave no result (exit {done.returncode}):\n{done.stdout}{done.stderr}"
            ) from None
        assert not result.get("deprecations"), result["deprecations"]
        return result

    @staticmethod
    def module_command(name: str) -> str:
        """The shell command for a module, which reads {"ANSIBLE_MODULE_ARGS": ...} from stdin."""
        python = "env PYTHONPATH=/opt/rig/python PYTHONPYCACHEPREFIX=/var/cache/rig-bytecode python3"
        return f"{python} -m ansible_collections.gpulab.core.plugins.modules.{name}"

    @staticmethod
    def wait_for(predicate: Callable[[], T], what: str, seconds: float = 300) -> T:
        """Return the predicate's first true value."""
        deadline = time.monotonic() + seconds
        while not (value := predicate()):
            if time.monotonic() > deadline:
                raise AssertionError(f"waited {seconds:.0f} s for {what}")
            time.sleep(0.25)
        return value


def _run(
    command: Sequence[str],
    stdin: str | None = None,
    environment: Mapping[str, str] | None = None,
    stderr: int = subprocess.PIPE,
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        input=stdin or "",
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=environment,
        text=True,
        errors="replace",
        timeout=COMMAND_SECONDS,
        check=False,
    )


def _checked(done: subprocess.CompletedProcess[str], what: str) -> subprocess.CompletedProcess[str]:
    if done.returncode != 0:
        raise AssertionError(f"{what} exited with {done.returncode}:\n{done.stdout[-8000:]}{done.stderr or ''}")
    return done
