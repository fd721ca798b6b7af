---
- name: Run the etcd role alone
  hosts: gpu_hosts
  gather_facts: false
  roles:
    - gpulab.core.etcd
