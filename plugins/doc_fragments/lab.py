# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

_ATTRIBUTES = """
options: {{}}
attributes:
  check_mode:
    description: Predicts what a real run does, and writes nothing.
    support: {check_mode}
  diff_mode:
    description: Shows what changes, and whether that restarts a container.
    support: {diff_mode}
  action_group:
    description: Use C(group/gpulab.core.gpu) in C(module_defaults) to set the connection options once.
    support: full
    membership: [gpulab.core.gpu]
"""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  docker_host:
    description: The socket of the host's own Docker. The default is in C(/etc/gpulab/config.json).
    type: str
  etcd_endpoints:
    description: The members to try in turn. This and the other etcd options default to C(/etc/gpulab/etcd.json).
    type: list
    elements: str
  etcd_ca_cert:
    description: The certificate that etcd's own are signed by.
    type: path
  etcd_client_cert:
    description: The certificate to show to etcd.
    type: path
  etcd_client_key:
    description: The key of that certificate.
    type: path
requirements:
  - root on a host that the playbook gpulab.core.provision has prepared
"""

    ATTRIBUTES = _ATTRIBUTES.format(check_mode="full", diff_mode="full")
    READING = _ATTRIBUTES.format(check_mode="full", diff_mode="none")
    RUNNING = _ATTRIBUTES.format(check_mode="partial", diff_mode="none")
