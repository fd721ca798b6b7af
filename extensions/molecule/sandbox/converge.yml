---
- name: Reach the hosts over SSH
  hosts: gpu_hosts
  gather_facts: false
  tasks:
    - name: Leave a file
      ansible.builtin.copy:
        content: "{{ greeting }}"
        dest: /root/greeting
        mode: "0644"
