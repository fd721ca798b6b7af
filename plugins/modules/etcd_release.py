#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_release
short_description: (Internal) Download an etcd release, check it and unpack its programs
description:
  - Serves the role P(gpulab.core.etcd#role).
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
options:
  url:
    description: The address of the release's archive.
    type: str
    required: true
  sha256:
    description: The archive's checksum.
    type: str
    required: true
  directory:
    description: Where the programs go.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Install etcd
  gpulab.core.etcd_release:
    url: https://mirror.example.org/etcd/v3.5.27/etcd-v3.5.27-linux-amd64.tar.gz
    sha256: "{{ checksum }}"
    directory: /opt/gpulab/etcd/3.5.27
"""

RETURN = r"""
changes:
  description: What was done, or in check mode would be.
  type: list
  returned: success
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

from ..module_utils._etcd_role.changes import Changes
from ..module_utils._etcd_role.release import install
from ..module_utils._etcd_role.runner import run_module
from ..module_utils._model.errors import LabError

ARGUMENTS: dict[str, Any] = {
    "url": {"type": "str", "required": True},
    "sha256": {"type": "str", "required": True},
    "directory": {"type": "path", "required": True},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    url, directory = module.params["url"], Path(module.params["directory"])
    if not (directory / "etcd").exists() and changes.note(f"install {directory}"):
        try:
            download = open_url(url, timeout=60)
        except (OSError, ValueError) as error:
            raise LabError(f"Cannot download {url}: {error}. Behind a mirror, set etcd_download_url.") from error
        with download:
            install(download, url, module.params["sha256"], directory)
    return {}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    run_module(module, lambda changes: work(module, changes))


if __name__ == "__main__":
    main()
