---
- name: Predict the placement
  hosts: gpu_hosts
  gather_facts: false
  check_mode: true
  tasks:
    - name: Apply in check mode
      ansible.builtin.import_role:
        name: gpulab.core.lab

    - name: Keep the prediction
      ansible.builtin.set_fact:
        predicted: "{{ lab_quick.containers }}"

- name: Place the containers
  hosts: gpu_hosts
  gather_facts: false
  tasks:
    - name: Apply
      ansible.builtin.import_role:
        name: gpulab.core.lab

    - name: Require the hosts, cards and ports that check mode predicted
      ansible.builtin.assert:
        that: predicted == lab_quick.containers
        quiet: true
