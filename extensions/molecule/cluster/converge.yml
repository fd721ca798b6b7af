---
- name: Have the test images ready when Docker arrives
  ansible.builtin.import_playbook: images.yml

- name: Take bare hosts to running containers
  ansible.builtin.import_playbook: gpulab.core.site
