---
- name: Prepare a host for GPU containers
  hosts: gpu_hosts
  gather_facts: false
  vars:
    docker_xfs_image_size: 1G
  roles:
    - gpulab.core.docker_xfs
    - gpulab.core.nvidia_container_toolkit
    - gpulab.core.gpu_host
