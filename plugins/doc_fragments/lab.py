# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  docker_host:
    description: The socket of the host's own Docker. The default is in C(/etc/gpulab/config.json).
    type: str
  docker_timeout:
    description:
      - Seconds to wait for an answer from Docker, 120 unless given.
      - Deleting or saving a disk may take longer, for as long as Docker answers other requests.
    type: int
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
attributes:
  action_group:
    description: Use C(group/gpulab.core.gpu) in C(module_defaults) to set the connection options once.
    support: full
    membership: [gpulab.core.gpu]
requirements:
  - root on a host that the playbook gpulab.core.provision has prepared
"""

    DECLARATION = r"""
options:
  containers:
    description: A list of at most 1000 entries, with the options of M(gpulab.core.gpu_container).
    type: raw
  volumes:
    description: A list of at most 1000 entries, with the options of M(gpulab.core.gpu_volume).
    type: raw
  defaults:
    description: A mapping of options for every container that does not give them itself.
    type: raw
  users:
    description:
      - People by name, each with C(ssh_keys). A container gets the keys of its C(owner), beside its own.
      - A container with no C(owner) gets the keys of the user who has its name.
      - C(max_gpus) caps the cards of a user's containers on all hosts together. A user who is left out keeps theirs.
    type: raw
  undeclared:
    description:
      - What happens to our containers that the roster leaves out. One with GPU processes is refused.
      - A volume that is left out is always kept.
    type: str
    choices: [keep, stop, remove]
    default: keep
  fleet_containers:
    description: As O(containers), for those that may be on any host. An entry may have a C(host).
    type: raw
  fleet_volumes:
    description: As O(volumes), for those that go where the container that mounts them goes.
    type: raw
  out_of_service:
    description: Whether nothing new is to be placed on this host or moved to it. If omitted, that stays as it is.
    type: bool
  gpus_out_of_service:
    description: A list of the UUIDs of cards that are not to be handed out. If omitted, that stays as it is.
    type: raw
"""

    ATTRIBUTES = r"""
options: {}
attributes:
  check_mode:
    description: Predicts what a real run does, and writes nothing.
    support: full
  diff_mode:
    description: Shows what changes, and whether that restarts a container.
    support: full
"""

    READING = r"""
options: {}
attributes:
  check_mode:
    description: Predicts what a real run does, and writes nothing.
    support: full
  diff_mode:
    description: Shows what changes, and whether that restarts a container.
    support: none
"""

    RUNNING = r"""
options: {}
attributes:
  check_mode:
    description: Predicts what a real run does, and writes nothing.
    support: partial
    details: Only the checks are run.
  diff_mode:
    description: Shows what changes, and whether that restarts a container.
    support: none
"""
