---
- name: Bring the scenario's rig up
  hosts: localhost
  gather_facts: false
  vars:
    rig:
      program: "{{ lookup('ansible.builtin.env', 'GPULAB_RIG') }}"
      directory: "{{ lookup('ansible.builtin.env', 'GPULAB_SANDBOX') }}"
      options: "{{ lookup('ansible.builtin.env', 'GPULAB_UP') }}"
  tasks:
    - name: Put the scenario's variables beside the inventory, where provisioning sees them too
      ansible.builtin.copy:
        src: "{{ molecule_scenario_directory }}/{{ item }}"
        dest: "{{ rig.directory }}/"
        mode: preserve
      loop: [group_vars, host_vars]
      when: (molecule_scenario_directory ~ '/' ~ item) is directory

    - name: Start the hosts
      ansible.builtin.command:
        cmd: "{{ rig.program }} up {{ rig.directory | quote }} {{ rig.options }}"
        chdir: "{{ playbook_dir }}/../../.."
      changed_when: true
