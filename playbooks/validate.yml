---
# Contacts no host. docs/inventory-ci.md says what it finds.
- name: Check that there are hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Require the group gpu_hosts
      ansible.builtin.assert:
        that: groups.gpu_hosts | default([]) | length > 0
        fail_msg: The inventory has no host in the group gpu_hosts. Check the group's name, and the file given with -i.
        quiet: true

- name: Check the inventory
  hosts: gpu_hosts
  gather_facts: false
  tasks:
    - name: Check the host's variables
      gpulab.core.lab_validate:
        hosts: "{{ groups.gpu_hosts | gpulab.core.fleet_names(hostvars) | list }}"
