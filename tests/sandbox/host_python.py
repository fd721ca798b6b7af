"""A Python of the machine's that runs the modules on a sandbox's hosts, in place of Debian's."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from tests.rig.shell import RigError, link

from .layout import Sandbox


def asked_for() -> Path | None:
    name = os.environ.get("GPULAB_HOST_PYTHON")
    if not name:
        return None
    found = shutil.which(name)
    python = Path(found).resolve() if found else None
    if python is None or python.is_relative_to("/usr") or not any(python.parent.parent.glob("lib/python3*/os.py")):
        raise RigError(
            f"{name} cannot be the hosts' Python. Give the path of bin/python in an installation of its own, "
            "outside /usr, such as conda-forge's or pyenv's."
        )
    return python


def choose(sandbox: Sandbox, python: Path | None) -> None:
    """The hosts see the installation at the path that it has on the machine, because it may not be movable."""
    if python:
        installation = python.parent.parent
        link(sandbox.state / "shared" / installation.relative_to("/"), installation)
        link(sandbox.state / "python", python)


def of(sandbox: Sandbox) -> Path | None:
    chosen = sandbox.state / "python"
    return chosen.readlink() if chosen.is_symlink() else None


def variables(sandbox: Sandbox) -> dict[str, str]:
    python = of(sandbox)
    return {"ansible_python_interpreter": str(python)} if python else {}
