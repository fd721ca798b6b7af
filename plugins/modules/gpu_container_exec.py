#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_container_exec
short_description: Run a command in a lab container
description:
  - Runs it in whichever version is current. There is no shell unless O(shell) is set.
  - Fails if the command ends with a status other than 0. Check mode runs only the test of O(creates).
options:
  name:
    description: The container.
    type: str
    required: true
  argv:
    description: The program and its arguments, passed as they are.
    type: list
    elements: raw
  command:
    description: In place of O(argv), a line that is split into words as a shell would, with nothing expanded.
    type: str
  shell:
    description: Give O(command) to C(/bin/sh).
    type: bool
    default: false
  chdir:
    description: The absolute directory to run in.
    type: str
  env:
    description: A mapping of variables, beside the container's own.
    type: raw
  user:
    description: Who runs it, by name or number. The default is the container's user, which is root if it has a login.
    type: str
  stdin:
    description: Its input, with no newline added.
    type: str
  timeout:
    description: Seconds after which the command and its children are killed.
    type: float
  creates:
    description: Do not run if this path exists in the container.
    type: str
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.lab
  - gpulab.core.lab.running
"""

EXAMPLES = r"""
- name: Install a package once
  gpulab.core.gpu_container_exec:
    name: mankind
    argv: [apt-get, install, -y, tmux]
    creates: /usr/bin/tmux
    timeout: 600
"""

RETURN = r"""
rc: {description: The exit status., returned: if the container runs, type: int}
stdout: {description: The last megabyte of output., returned: with RV(rc), type: str}
stderr: {description: The last megabyte of error output., returned: with RV(rc), type: str}
stdout_truncated: {description: Whether there was more., returned: if the command ran, type: bool}
stderr_truncated: {description: Whether there was more., returned: if the command ran, type: bool}
stdout_base64: {description: The exact bytes., returned: if they are not UTF-8, type: str}
stderr_base64: {description: The exact bytes., returned: if they are not UTF-8, type: str}
timed_out: {description: Whether O(timeout) ended it., returned: if the command ran, type: bool}
"""

from ..module_utils._ansible.executing import EXEC, EXEC_RULES, execute
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule(EXEC, **EXEC_RULES).serve(execute)


if __name__ == "__main__":
    main()
