from __future__ import annotations

import subprocess
import sys

from ansible_collections.gpulab.core.plugins.module_utils._provision.host_command import install_code
from ansible_collections.gpulab.core.plugins.module_utils._provision.report import Report
from ansible_collections.gpulab.core.plugins.plugin_utils._host_code import host_code


def test_the_installed_code_is_enough_to_run_the_host_command(tmp_path):
    install_code(host_code(), Report(), dry=False, library=tmp_path)
    program = "from gpulab._cli.main import main; main(['--help'])"
    done = subprocess.run(
        [sys.executable, "-S", "-c", program], cwd=tmp_path / "current", capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "doctor" in done.stdout
