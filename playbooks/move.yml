---
# docs/fleet.md describes the variables.
- name: Check what is asked
  hosts: gpu_hosts
  gather_facts: false
  tasks:
    - name: Require a container and a host # noqa: run-once[task]
      ansible.builtin.assert:
        that:
          - move_container is defined
          - move_to | default('') in ansible_play_hosts_all
        fail_msg: >-
          Run this with -e move_container=NAME -e move_to=HOST,
          where HOST is one of {{ ansible_play_hosts_all | join(', ') }}.
        quiet: true
      run_once: true

- name: Move a container
  hosts: "{{ move_to | default('!all') }}"
  become: true
  gather_facts: false
  vars:
    move_source: "{{ (groups.gpu_hosts | gpulab.core.fleet_names(hostvars)).get(move_found.source, move_found.source) }}"
  tasks:
    - name: Find it
      gpulab.core.fleet_move:
        step: locate
        name: "{{ move_container }}"
        source: "{{ move_from | default('') }}"
      register: move_found

    - name: Copy it and start it
      when: move_found.copies
      block:
        - name: Let the source wait for the target
          gpulab.core.fleet_move:
            step: send
            name: "{{ move_container }}"
            peer: "{{ move_found.peer }}"
            address: "{{ move_address | default('') }}"
            port: "{{ move_port | default(0) }}"
            interrupt_jobs: "{{ move_interrupt_jobs | default(false) }}"
          delegate_to: "{{ move_source }}"
          register: move_sent

        - name: Check the room, and fetch it
          gpulab.core.fleet_move:
            step: receive
            name: "{{ move_container }}"
            peer: "{{ move_sent.peer }}"
          async: "{{ 0 if ansible_check_mode else move_timeout | default(86400) }}"
          poll: 0
          register: move_job
          changed_when: ansible_check_mode

        - name: Wait for that
          gpulab.core.gpu_wait:
            job: "{{ move_job }}"
          when: not ansible_check_mode

    # The source does this by itself too, also after a failure, which starts its copy again.
    - name: Delete the source's copy
      gpulab.core.fleet_move:
        step: settle
        name: "{{ move_container }}"
      delegate_to: "{{ move_source }}"

    - name: Say what is next
      ansible.builtin.debug:
        msg: >-
          {{ move_container }} {{ 'fits' if ansible_check_mode else 'is' }} on {{ inventory_hostname }}.
          After a move, correct the inventory if it names the old host, and run gpulab.core.apply for the new SSH files.
