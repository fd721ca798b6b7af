---
- name: Stand in for a registry
  hosts: gpu_hosts
  gather_facts: false
  tasks:
    - name: Have Docker load the test image when it starts
      ansible.builtin.copy:
        dest: /etc/systemd/system/docker.service.d/
        src: vm_test_image.conf
        mode: "0644"

- name: Take the guest from bare to running containers
  ansible.builtin.import_playbook: gpulab.core.site
