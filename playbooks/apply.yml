---
- name: Apply the inventory's containers and volumes
  hosts: gpu_hosts
  become: true
  gather_facts: false
  roles:
    - gpulab.core.lab
