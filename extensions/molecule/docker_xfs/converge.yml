---
- name: Give the first host Docker, and leave the others bare for the tests
  hosts: lab1
  gather_facts: false
  vars:
    docker_xfs_image_size: 1G
  roles:
    - gpulab.core.docker_xfs
