---
- name: Show who has which card
  hosts: gpu_hosts
  become: true
  gather_facts: false
  tasks:
    - name: Find the hosts that answer
      ansible.builtin.ping:
      ignore_unreachable: true
      register: status_ping

    - name: Leave out the others, which etcd still knows
      ansible.builtin.meta: end_host
      when: status_ping is unreachable

    - name: Read the fleet # noqa: run-once[task]
      gpulab.core.gpu_fleet_info:
      run_once: true
      register: status_fleet

    - name: Print it, and write the page # noqa: run-once[task]
      gpulab.core.fleet_report:
        fleet: "{{ status_fleet }}"
        page: "{{ status_page | default('lab-status.html') }}"
      run_once: true
