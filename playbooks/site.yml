---
- name: Provision the hosts
  ansible.builtin.import_playbook: provision.yml

- name: Apply the lab's containers and volumes
  ansible.builtin.import_playbook: apply.yml
