---
- name: Apply the scenario's inventory
  ansible.builtin.import_playbook: gpulab.core.apply
