"""Run Molecule scenarios side by side, each on a rig of its own, which is taken down whatever happens."""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

import yaml

from tests.rig.shell import CHECKOUT, DEPRECATION, VENV

SCENARIOS = CHECKOUT / "extensions/molecule"
LOGS = CHECKOUT / ".logs"
# Started in this order, and any others after them, so that the lanes end at about the same time.
LONGEST_FIRST = (
    "vm_quota",
    "fleet",
    "cluster",
    "lifecycle",
    "daily",
    "faults",
    "docker_xfs",
    "containerd",
    "nvidia_container_toolkit",
)


def all_scenarios() -> list[str]:
    return sorted(path.parent.name for path in SCENARIOS.glob("*/molecule.yml"))


def default_scenarios() -> list[str]:
    return [name for name in all_scenarios() if not name.startswith("vm_") or name == "vm_quota"]


def rig_of(name: str) -> Path:
    settings = yaml.safe_load((SCENARIOS / name / "molecule.yml").read_text()) or {}
    return CHECKOUT / str(settings.get("ansible", {}).get("env", {}).get("GPULAB_RIG", "tests/sandbox/sandbox"))


class Runner:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: set[int] = set()
        self._interrupted = False

    def interrupt(self, *_signal: object) -> None:
        self._interrupted = True
        for group in list(self._running):
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGTERM)

    def run(self, name: str) -> bool:
        if self._interrupted:
            return False
        log, started = LOGS / f"{name}.log", time.monotonic()
        self._print(f"{name}: started, log in {log.relative_to(CHECKOUT)}")
        with tempfile.TemporaryDirectory(prefix=f"gpulab-{name}-") as scratch, log.open("w") as output:
            try:
                passed = self._molecule(name, scratch, output.fileno()) == 0
            finally:
                take_down = [str(rig_of(name)), "down", f"{scratch}/rig"]
                down = subprocess.run(take_down, stdout=output, stderr=output, start_new_session=True, check=False)
        lines = log.read_text(errors="replace").splitlines()
        # Before the first play, Molecule has Ansible load all of its own plugins, deprecated ones included.
        played = dropwhile(lambda line: not line.startswith("PLAY ["), lines)
        deprecations = sorted({line for line in played if DEPRECATION in line})
        passed = passed and down.returncode == 0 and not deprecations
        shown = [line for line in lines if line.startswith("=") and " passed" in line] if passed else lines
        self._print(
            *shown, *deprecations, f"{name}: {'passed' if passed else 'FAILED'} in {time.monotonic() - started:.0f} s"
        )
        return passed

    def _molecule(self, name: str, scratch: str, output: int) -> int:
        environment = {
            key: value for key, value in os.environ.items() if not key.startswith(("ANSIBLE_", "GPULAB_RIG"))
        }
        environment.update(
            PATH=f"{VENV}/bin:{os.environ['PATH']}",
            MOLECULE_EPHEMERAL_DIRECTORY=scratch,
            LC_ALL="C.UTF-8",
            NO_COLOR="1",
            PYTHONUNBUFFERED="1",
        )
        process = subprocess.Popen(
            [VENV / "bin/molecule", "--base-config", SCENARIOS / "config.yml", "test", "--scenario-name", name],
            cwd=CHECKOUT,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        self._running.add(process.pid)
        try:
            return process.wait()
        finally:
            self._running.discard(process.pid)

    def _print(self, *lines: str) -> None:
        with self._lock:
            print(*lines, sep="\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/scenarios", description=__doc__)
    parser.add_argument("names", metavar="NAME", nargs="*", help=f"default: {' '.join(default_scenarios())}")
    parser.add_argument("--lanes", metavar="N", type=int, default=2, help="how many run at once (default: 2)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(all_scenarios()):
        parser.error(f"there is no scenario {', '.join(sorted(unknown))}. Choose from {', '.join(all_scenarios())}.")
    if options.lanes < 1:
        parser.error("--lanes must be 1 or more.")
    if os.geteuid() != 0:
        parser.error("the rigs need root. Run it with sudo.")

    names = list(dict.fromkeys(options.names or default_scenarios()))
    names.sort(key=lambda name: LONGEST_FIRST.index(name) if name in LONGEST_FIRST else len(LONGEST_FIRST))
    LOGS.mkdir(exist_ok=True)
    runner = Runner()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, runner.interrupt)
    with ThreadPoolExecutor(options.lanes) as lanes:
        failed = [name for name, passed in zip(names, lanes.map(runner.run, names)) if not passed]
    if failed:
        print(f"failed: {' '.join(failed)}")
    print(f"scenarios: {len(names) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
