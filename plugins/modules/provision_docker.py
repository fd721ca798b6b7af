#!/usr/bin/python
# Copyright (c) gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: provision_docker
short_description: (Internal) Install Docker and put its root on XFS
description:
  - Serves the role P(gpulab.core.docker_xfs#role).
  - Installs Docker, or keeps the one that is there, and puts its root on XFS with reflinks and project quotas.
  - It never formats a device that holds anything, moves data or restarts Docker under running containers unless
    asked.
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
  - gpulab.core.internal.provisioning
options:
  device:
    description:
      - A blank block device to format for Docker. Prefer a name under C(/dev/disk/by-id).
    type: str
    default: ""
  wipe_device:
    description:
      - The path of the named device once more, as consent to erase what it holds. A file system that the role made is
        never erased.
    type: str
    default: ""
  existing_mount:
    description:
      - The mount point of an XFS that is already there. Docker's root becomes C(docker) in it.
    type: str
    default: ""
  image_path:
    description:
      - The preallocated image file that is used when neither a device nor a mount is named.
    type: str
    default: /var/lib/docker-xfs.img
  image_size:
    description:
      - The size of the image file, such as C(500G). It can grow later, but not shrink. V(auto) takes half of the free
        space and leaves at least 5G.
    type: str
    default: auto
  mount_point:
    description:
      - Where the device or the image file is mounted. Docker's root becomes C(docker) in it.
    type: str
    default: /var/lib/docker-xfs
  require_quotas:
    description:
      - Refuse a host that cannot have project quotas. Otherwise it gets a warning, and refuses sizes later.
    type: bool
    default: false
  move_existing:
    description:
      - Copy the data of an existing Docker to the XFS, verify the copy and keep the original. Otherwise a Docker that
        holds data stays where it is.
    type: bool
    default: false
  allow_restart:
    description:
      - Restart Docker even while containers run. They are started again afterwards.
    type: bool
    default: false
  image_store:
    description:
      - The image store of a Docker that holds no data. V(auto) keeps the one in use, and picks overlay2 on a fresh
        host.
    type: str
    choices: [auto, overlay2, containerd]
    default: auto
  daemon_options:
    description:
      - More keys for C(daemon.json). Objects are merged, lists are replaced, and null removes a key.
    type: dict
    default: {}
  packages:
    description:
      - The packages to install on a host without Docker. If empty, the distribution's C(docker.io), or C(docker-ce)
        on EL.
    type: list
    elements: str
    default: []
  repository_url:
    description:
      - Docker's package repository. Used only on EL.
    type: str
    default: https://download.docker.com/linux/rhel
  key_url:
    description:
      - The signing key of that repository. Used only on EL.
    type: str
    default: https://download.docker.com/linux/rhel/gpg
"""

EXAMPLES = r"""
- name: Install Docker and put its root on XFS
  gpulab.core.provision_docker:
    device: /dev/disk/by-id/nvme-data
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
root:
  description: Docker's root directory.
  type: str
  returned: success
image_store:
  description: The image store or storage driver in use.
  type: str
  returned: success
restart_pending:
  description: Whether Docker waits for a restart that running containers prevented.
  type: bool
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._provision.docker_setup import provision
from ..module_utils._provision.module import run_module

ARGUMENTS = {
    "device": {"type": "str", "default": ""},
    "wipe_device": {"type": "str", "default": ""},
    "existing_mount": {"type": "str", "default": ""},
    "image_path": {"type": "str", "default": "/var/lib/docker-xfs.img"},
    "image_size": {"type": "str", "default": "auto"},
    "mount_point": {"type": "str", "default": "/var/lib/docker-xfs"},
    "require_quotas": {"type": "bool", "default": False},
    "move_existing": {"type": "bool", "default": False},
    "allow_restart": {"type": "bool", "default": False},
    "image_store": {"type": "str", "choices": ["auto", "overlay2", "containerd"], "default": "auto"},
    "daemon_options": {"type": "dict", "default": {}},
    "packages": {"type": "list", "elements": "str", "default": []},
    "repository_url": {"type": "str", "default": "https://download.docker.com/linux/rhel"},
    "key_url": {"type": "str", "default": "https://download.docker.com/linux/rhel/gpg", "no_log": False},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENTS, supports_check_mode=True), provision)


if __name__ == "__main__":
    main()
