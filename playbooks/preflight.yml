---
- name: Check every host before anything changes
  hosts: gpu_hosts
  become: true
  gather_facts: false
  tasks:
    - name: Examine the host
      ignore_unreachable: true
      block:
        - name: Check for docker_xfs
          ansible.builtin.import_role:
            name: gpulab.core.docker_xfs
            tasks_from: preflight

        - name: Check for nvidia_container_toolkit
          ansible.builtin.import_role:
            name: gpulab.core.nvidia_container_toolkit
            tasks_from: preflight

        - name: Check for gpu_host
          ansible.builtin.import_role:
            name: gpulab.core.gpu_host
            tasks_from: preflight

        - name: Check for sriov
          ansible.builtin.import_role:
            name: gpulab.core.sriov
            tasks_from: preflight

    - name: Examine the etcd cluster, which takes every host of the run
      when:
        - etcd_external_endpoints | default([]) | length == 0
        - ansible_play_batch | map('extract', hostvars, 'gpu_host_preflight') | rejectattr('problems', 'defined') == []
      block:
        - name: Check for etcd
          ansible.builtin.include_role:
            name: gpulab.core.etcd
            tasks_from: plan
      rescue:
        - name: Keep etcd's objection for the list
          ansible.builtin.set_fact:
            etcd_preflight: "{{ ansible_failed_result.msg | default([]) }}"  # Only the first host gets the plan's.

    - name: Check the external etcd
      gpulab.core.etcd_client:
        endpoints: "{{ etcd_external_endpoints }}"
        ca_cert: "{{ etcd_external_ca_cert | default(omit, true) }}"
        client_cert: "{{ etcd_external_client_cert | default(omit, true) }}"
        client_key: "{{ etcd_external_client_key | default(omit, true) }}"
      check_mode: true
      diff: false
      changed_when: false
      failed_when: false
      ignore_unreachable: true
      when: etcd_external_endpoints | default([]) | length > 0
      register: etcd_external_preflight

    - name: Stop unless every host is ready
      ansible.builtin.assert:
        that: unmet_needs | length == 0
        fail_msg: "{{ unmet_needs or 'none' }}"
        quiet: true
      any_errors_fatal: true
      vars:
        checks:
          - "{{ docker_xfs_preflight }}"
          - "{{ nvidia_container_toolkit_preflight }}"
          - "{{ gpu_host_preflight }}"
          - "{{ {'problems': []} if sriov_preflight is skipped else sriov_preflight }}"
        # A check that could not run at all, for want of SSH, sudo or Python, has only a message.
        not_run: "{{ checks | rejectattr('problems', 'defined') | map(attribute='msg') }}"
        problems: "{{ checks | map(attribute='problems', default=[]) }}"
        of_etcd: ["{{ etcd_preflight | default([]) }}", "{{ etcd_external_preflight.msg | default([]) }}"]
        unmet_needs: "{{ [not_run, problems, of_etcd] | flatten | unique }}"
