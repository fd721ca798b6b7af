#!/usr/bin/python
# Copyright (c) gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: provision_toolkit
short_description: (Internal) Install and configure the NVIDIA Container Toolkit
description:
  - Serves the role P(gpulab.core.nvidia_container_toolkit#role).
  - Installs the toolkit from NVIDIA's signed repository, adds its runtime to Docker, and has the device nodes and the
    CDI specification made before each start of Docker.
  - A host without NVIDIA GPUs is left alone. The driver is checked, but not installed.
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
  - gpulab.core.internal.provisioning
options:
  enabled:
    description:
      - Whether this host's GPUs are for containers. If not, the host is left alone.
    type: bool
    default: true
  version:
    description:
      - The version to install and hold, such as C(1.17.8-1). If empty, an installed toolkit is kept and a missing one
        is the newest.
    type: str
    default: ""
  repository_url:
    description:
      - The directory of the repository that holds C(deb/) and C(rpm/).
    type: str
    default: https://nvidia.github.io/libnvidia-container/stable
  key_url:
    description:
      - The ASCII-armoured key that signs the repository.
    type: str
    default: https://nvidia.github.io/libnvidia-container/gpgkey
  allow_restart:
    description:
      - Restart Docker even while containers run. They are started again afterwards.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Install and configure the NVIDIA Container Toolkit
  gpulab.core.provision_toolkit:
    version: 1.17.8-1
"""

RETURN = r"""
changes:
  description: What was changed, or would be in check mode. After a failure, what was begun.
  type: list
  elements: str
  returned: always
problems:
  description: The unmet needs that made the module fail, each with its fix.
  type: list
  elements: str
  returned: always
has_gpus:
  description: False if the host was left alone.
  type: bool
  returned: success
restart_pending:
  description: Whether Docker waits for a restart that running containers prevented.
  type: bool
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._provision.module import run_module
from ..module_utils._provision.toolkit_setup import provision

ARGUMENTS = {
    "enabled": {"type": "bool", "default": True},
    "version": {"type": "str", "default": ""},
    "repository_url": {"type": "str", "default": "https://nvidia.github.io/libnvidia-container/stable"},
    "key_url": {"type": "str", "default": "https://nvidia.github.io/libnvidia-container/gpgkey", "no_log": False},
    "allow_restart": {"type": "bool", "default": False},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENTS, supports_check_mode=True), provision)


if __name__ == "__main__":
    main()
