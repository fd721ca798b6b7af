#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_container
short_description: Create a lab container, or change its GPUs, mounts, ports and limits
description:
  - An omitted option keeps its recorded value, so a name and O(gpus) make a complete request. A list or mapping that
    is given replaces the old one whole.
  - A change that Docker cannot make in place creates the next version (C(name-0), C(name-1), ...) and hands it the
    system disk. That restarts the container and keeps its files, ports and hostname.
  - Whatever can be checked is checked before the container stops. If the new version does not start, the previous one
    is put back.
options:
  name:
    description: Up to 48 letters, digits, C(_), C(.) and C(-). Also the container's hostname.
    type: str
    required: true
  state:
    description:
      - V(paused) freezes the container, which keeps its GPUs. V(stopped) frees them, and keeps the ports and the disk.
      - V(absent) deletes the system disk, the snapshots and the kept versions. It never touches a volume.
    type: str
    choices: [started, paused, stopped, absent]
    default: started
  image:
    description: Needed to create a container. Versions are made from the image's ID, so a tag may move on.
    type: str
  pull:
    description:
      - V(missing) pulls an image that the host lacks, and V(never) does not.
      - V(always) (or V(true)) also follows a tag that has moved, which is then a change of image.
    type: raw
    default: missing
  command:
    description:
      - A list, or a string that is split as a shell would. It follows the image's entry point, and must keep running.
      - With no command, the container just stays up.
    type: raw
  env:
    description: A mapping of environment variables, of at most 64 KB. Values are strings or integers.
    type: raw
  secret_env:
    description: As O(env), but the values appear in no result, diff or log, and are not stored in etcd.
    type: raw
  owner:
    description: Whose container it is. In a roster this selects the keys of that user.
    type: str
  gpus:
    description: How many cards, or V(all). With V(0), the default of a new container, it sees none.
    type: raw
  gpu_model:
    description: Use only cards whose model name contains this, in any case. An empty string lifts the filter.
    type: str
  gpu_ids:
    description: A list of exact cards by UUID, in place of O(gpus).
    type: raw
  rdma:
    description:
      - SR-IOV virtual functions (VFs) for RDMA, which appear as C(rdma0), C(rdma1), ... The role C(gpulab.core.sriov)
        makes them.
      - V(true) (shown as V(auto)) gives one VF of each physical function (PF) nearest to the container's cards. With
        all of the host's cards that is every PF, and with none it is one VF.
      - A number up to 16 gives exactly that many. V(false), the default of a new container, gives none.
    type: raw
  volumes:
    description: A list of mounts, such as V(data:/root/data) for a volume and V(/nfs/sets:/sets:ro) for a host path.
    type: raw
  ports:
    description:
      - A list of at most 32 ports to publish. V(22) and V(53/udp) get a host port from 40000, which then stays.
      - V(41000:6006) names the host port. Quote that form in YAML.
    type: raw
  cpus:
    description: A limit in cores, or V(unlimited). Changes with no restart.
    type: raw
  memory:
    description: A limit such as V(64G), or V(unlimited). Units are binary. Changes with no restart.
    type: raw
  shm_size:
    description: The size of C(/dev/shm). The default is half of the host's memory.
    type: raw
  disk_size:
    description: A limit on what the container writes outside its mounts, or V(unlimited). Changes with no restart.
    type: raw
  quota:
    description:
      - On a host that cannot enforce O(disk_size), V(enforce) refuses it and V(best_effort) warns.
      - The default at creation is V(enforce).
    type: str
    choices: [enforce, best_effort]
  ssh_keys:
    description:
      - A list of public keys that may log in as root. The first one publishes port 22 and starts sshd, which takes
        a restart. If the image has no sshd, it is installed.
      - Adding or revoking a key later takes no restart, and leaves the user's own C(authorized_keys) alone.
    type: raw
  keep_versions:
    description: How many previous versions to keep, up to 20, as stopped containers with their own files. At first 0.
    type: raw
  expires:
    description:
      - A day in UTC such as V(2030-06-30), an instant, or V(never). After it, the host's timer takes the cards back.
      - The container is warned first, keeps its files and its login, and is not touched while it has GPU processes.
    type: raw
  idle_timeout:
    description: As O(expires), but after its cards have had no process and no load for this long, such as V(12h).
    type: raw
  renew:
    description: Give back cards that were taken. A change of the GPUs, O(expires) or O(idle_timeout) does that too.
    type: bool
    default: false
  adopt:
    description: The Docker name of an existing container to take over, with its files, mounts, ports and GPUs.
    type: str
  restart:
    description: Restart even if nothing changed. This also replaces a card that has been lost.
    type: bool
    default: false
  interrupt_jobs:
    description: Allow a restart while processes run on the container's GPUs, and a memory limit below what is in use.
    type: bool
    default: false
  on_image_change:
    description: When the image changes, V(keep_files) lays the files over the new one, and V(reset) deletes them.
    type: str
    choices: [fail, keep_files, reset]
    default: fail
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.lab
  - gpulab.core.lab.attributes
"""

EXAMPLES = r"""
- name: Create a container with one GPU
  gpulab.core.gpu_container:
    name: mankind
    image: nvidia/cuda:12.4.1-devel-ubuntu22.04
    gpus: 1
    ports: [8888]

- name: Go to four GPUs, and keep everything else
  gpulab.core.gpu_container:
    name: mankind
    gpus: 4
"""

RETURN = r"""
container:
  description: The container as it is now, or in check mode as it would be.
  returned: unless the options are invalid or the host cannot be read
  type: dict
  contains:
    name: {description: Its name., type: str}
    docker_name: {description: The name of this version in Docker., type: str, sample: mankind-1}
    version: {description: The number of this version., type: int}
    state: {description: As the option., type: str}
    owner: {description: As the option., type: str}
    image: {description: As the option., type: str}
    gpus: {description: "The cards that it holds, each with uuid, index and model.", type: list, elements: dict}
    vfs:
      description: The VFs that it holds, each with interface, pci_address, pf, address, mac and rdma_device.
      type: list
      elements: dict
    ports: {description: Host ports by container port., type: dict, sample: {22/tcp: 40000}}
    volumes: {description: As the option., type: list, elements: str}
    cpus: {description: The limit or null., type: float}
    memory: {description: The limit in bytes or null., type: int}
    disk_size: {description: The limit in bytes or null., type: int}
    disk_enforced: {description: Whether a disk limit is in force., type: bool}
    kept_versions: {description: The numbers of the kept versions., type: list, elements: int}
    ssh: {description: "The login as host, port, user and host_key, or null.", type: dict}
    expires: {description: As the option or null., type: str}
    idle_timeout: {description: Seconds or null., type: int}
    reclaimed: {description: "If its cards were taken back, the reason and the time. Otherwise null.", type: dict}
    changes: {description: What this task changed., type: list, elements: str}
    restarted: {description: Whether this task restarted it., type: bool}
"""

from ..module_utils._ansible.declaring import CONTAINER, container
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule(CONTAINER).serve(container)


if __name__ == "__main__":
    main()
