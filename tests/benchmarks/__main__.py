"""Measure us and the peers in one run, on a new sandbox or on the empty one in GPULAB_SANDBOX."""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from extensions.molecule.shared.rig import Rig
from tests.rig.shell import RigError, run, say, write

from . import playbooks
from .targets import table

PARTS = ("scheduler", "playbooks", "disks", "rosters", "fleet_view")
HOME = "/var/tmp/benchmarks"


@contextmanager
def sandbox() -> Iterator[Rig]:
    if given := os.environ.get("GPULAB_SANDBOX"):
        yield Rig(Path(given).resolve())
        return
    with tempfile.TemporaryDirectory(prefix="gpulab-bench-") as scratch:
        rig = Rig(Path(scratch, "rig"))
        write(rig.dir / "group_vars/gpu_hosts.yml", "docker_xfs_image_size: 12G\n")
        try:
            rig.control("up", "--suite", "trixie")
            yield rig
        finally:
            rig.control("down")


def on_host(rig: Rig, part: str) -> dict[str, float]:
    for path in Path(__file__).with_name("on_host").glob("*.py"):
        rig.run(f"mkdir -p {HOME}/on_host && cat > {HOME}/on_host/{path.name}", stdin=path.read_text())
    program = f"import json, on_host.{part} as part; print(json.dumps(part.measure()))"
    python = ["env", f"PYTHONPATH={HOME}:/opt/gpulab/lib/current", "python3", "-c", program]
    return dict(json.loads(run(rig.program, "exec", rig.dir, "lab1", *python)))  # The rig's own has a time limit.


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("parts", metavar="PART", nargs="*", help=f"default: {' '.join(PARTS)}")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}. Choose from {', '.join(PARTS)}.")
    figures: dict[str, float] = {}
    with sandbox() as rig:
        say(rig.out("docker version --format 'Docker {{.Server.Version}}'; python3 --version"))
        for part in parts:
            say(f"measuring {part}, with the machine's load at {os.getloadavg()[0]:.1f}")
            measured = playbooks.measure(rig) if part == "playbooks" else on_host(rig, part)
            say(", ".join(f"{name}: {figure:.3f}" for name, figure in measured.items()))
            figures.update(measured)
    lines = list(table(figures))
    print(*lines, sep="\n")
    return int(any("**no**" in line for line in lines))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (RigError, AssertionError) as error:
        sys.exit(str(error))
