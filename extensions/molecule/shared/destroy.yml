---
- name: Take the scenario's rig down
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the hosts
      ansible.builtin.command:
        argv:
          - "{{ lookup('ansible.builtin.env', 'GPULAB_RIG') }}"
          - down
          - "{{ lookup('ansible.builtin.env', 'GPULAB_SANDBOX') }}"
        chdir: "{{ playbook_dir }}/../../.."
      changed_when: true
