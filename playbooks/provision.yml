---
- name: Check the hosts
  ansible.builtin.import_playbook: preflight.yml

- name: Make GPU hosts of them
  hosts: gpu_hosts
  become: true
  gather_facts: false
  roles:
    - gpulab.core.docker_xfs
    - gpulab.core.nvidia_container_toolkit
    - gpulab.core.etcd
    - gpulab.core.gpu_host
    - gpulab.core.sriov
