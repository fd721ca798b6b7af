---
- name: Stand in for a registry
  hosts: gpu_hosts
  gather_facts: false
  tasks:
    - name: Have Docker load the test images when it first starts
      ansible.builtin.copy:
        dest: /etc/systemd/system/docker.service.d/
        src: files/test-images.conf
        mode: "0644"
