#!/usr/bin/python
# Copyright (c) gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: provision_host
short_description: (Internal) Prepare a host for the modules of this collection
description:
  - Serves the role P(gpulab.core.gpu_host#role).
  - Puts the Python libraries of the modules in C(/opt/gpulab/venv), and writes C(/etc/gpulab/config.json).
  - Installs the command C(gpulab) and its timer.
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
  - gpulab.core.internal.provisioning
options:
  name:
    description:
      - The name under which etcd keeps this host's records. It cannot change later.
    type: str
    required: true
  address:
    description:
      - The address at which people reach this host's containers.
    type: str
    required: true
  docker_host:
    description:
      - Docker's socket on this host.
    type: str
    default: unix:///var/run/docker.sock
  first_port:
    description:
      - The first host port that is handed out to containers.
    type: int
    default: 40000
  last_port:
    description:
      - The last host port that is handed out to containers.
    type: int
    default: 49999
  allowed_mounts:
    description:
      - Host paths that containers may mount although that gives control of the host, such as Docker's socket.
    type: list
    elements: str
    default: []
  pip_index_url:
    description:
      - The Python package index. If empty, pip's own settings on the host apply.
    type: str
    default: ""
  pip_find_links:
    description:
      - A directory on the host, or a URL, with wheels. If no index is given as well, none is contacted.
    type: str
    default: ""
  timer:
    description:
      - Whether a timer samples the cards, finishes interrupted changes, and takes idle and expired cards back.
    type: bool
    default: true
  sample_interval:
    description:
      - The time between two samples.
    type: str
    default: 1m
  reclaim_notice:
    description:
      - How long before its cards are taken back a container is warned. For idle cards, at most half of the timeout.
    type: str
    default: 1d
  webhook_url:
    description:
      - Where warnings and reclaims are posted as JSON. If empty, nowhere.
    type: str
    default: ""
  metrics_file:
    description:
      - The file that each sample writes for Prometheus. If empty, none.
    type: str
    default: /var/lib/prometheus/node-exporter/gpulab.prom
  code:
    description:
      - The sources of the command C(gpulab). The action plugin fills this in.
    type: str
    default: ""
  requirements:
    description:
      - The libraries to install, as pip requirements.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Prepare a host for the modules of this collection
  gpulab.core.provision_host:
    name: lab1
    address: lab1.example.org
    requirements: ["docker>=7.1"]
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
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._provision.host_setup import provision
from ..module_utils._provision.module import run_module

ARGUMENTS = {
    "name": {"type": "str", "required": True},
    "address": {"type": "str", "required": True},
    "docker_host": {"type": "str", "default": "unix:///var/run/docker.sock"},
    "first_port": {"type": "int", "default": 40000},
    "last_port": {"type": "int", "default": 49999},
    "allowed_mounts": {"type": "list", "elements": "str", "default": []},
    "pip_index_url": {"type": "str", "default": "", "no_log": True},
    "pip_find_links": {"type": "str", "default": ""},
    "timer": {"type": "bool", "default": True},
    "sample_interval": {"type": "str", "default": "1m"},
    "reclaim_notice": {"type": "str", "default": "1d"},
    "webhook_url": {"type": "str", "default": "", "no_log": True},
    "metrics_file": {"type": "str", "default": "/var/lib/prometheus/node-exporter/gpulab.prom"},
    "code": {"type": "str", "default": "", "no_log": True},  # No secret, but too long for a log.
    "requirements": {"type": "list", "elements": "str", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENTS, supports_check_mode=True), provision)


if __name__ == "__main__":
    main()
