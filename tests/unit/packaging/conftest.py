import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """For Ansible's commands: those of this Python, with none of the user's settings."""
    return {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path_factory.mktemp("home")),
        "LC_ALL": "C.UTF-8",
    }


@pytest.fixture(scope="session")
def tarball(environment, tmp_path_factory):
    directory = tmp_path_factory.mktemp("built")
    build = ["ansible-galaxy", "collection", "build", CHECKOUT]
    subprocess.run(build, cwd=directory, env=environment, stdin=subprocess.DEVNULL, check=True)
    return next(directory.glob("*.tar.gz"))
