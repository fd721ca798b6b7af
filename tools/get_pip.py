"""The bootstrap script that tools/lint leaves in ansible-test's cache.

ansible-test would download one from Ansible's own server, which a machine behind a package mirror cannot reach.
This one has .venv's pip install the same pinned pip from the package index.
"""

from __future__ import annotations

import subprocess
import sys

if __name__ == "__main__":
    pinned = [argument for argument in sys.argv[1:] if not argument.startswith("-")]
    sys.exit(subprocess.call(["pip", "--python", sys.executable, "install", "--no-compile", *pinned]))
