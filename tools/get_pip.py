"""The bootstrap script that tools/lint leaves in ansible-test's cache.

ansible-test would download one from Ansible's own server, which a machine behind a package mirror cannot reach.
This one has .venv's pip fetch the same pinned pip from the package index, and lets that install itself.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

if __name__ == "__main__":
    pinned = [argument for argument in sys.argv[1:] if not argument.startswith("-")]
    with tempfile.TemporaryDirectory() as wheels:
        subprocess.run(["pip", "download", "--dest", wheels, *pinned], check=True)
        pip = next(Path(wheels).glob("pip-*.whl")) / "pip"
        install = ["install", "--no-compile", "--no-index", "--find-links", wheels]
        subprocess.run([sys.executable, str(pip), *install, *pinned], check=True)
