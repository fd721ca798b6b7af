---
- name: Survey the hosts
  gpulab.core.etcd_survey:
    configured_address: "{{ etcd_address }}"
    inventory_address: "{{ ansible_host | default(inventory_hostname) }}"
    client_port: "{{ etcd_client_port }}"
    peer_port: "{{ etcd_peer_port }}"
    tls: "{{ etcd_tls }}"
    state_dir: "{{ etcd_state_dir }}"
  register: __etcd_surveyed

- name: Survey the hosts outside this run, without changing them  # noqa: run-once[task] ignore-errors
  gpulab.core.etcd_survey:
    configured_address: "{{ hostvars[item].etcd_address | default('') }}"
    inventory_address: "{{ hostvars[item].ansible_host | default(item) }}"
    client_port: "{{ etcd_client_port }}"
    peer_port: "{{ etcd_peer_port }}"
    tls: "{{ etcd_tls }}"
    state_dir: "{{ hostvars[item].etcd_state_dir | default(etcd_state_dir) }}"
  delegate_to: "{{ item }}"
  loop: "{{ groups[etcd_group] | default([]) | reject('in', ansible_play_batch) if __etcd_must_ask_outside else [] }}"
  run_once: true
  ignore_unreachable: true  # The plan takes care of hosts that gave no survey.
  ignore_errors: true
  register: __etcd_outside

- name: Choose the members  # noqa: run-once[task]
  ansible.builtin.set_fact:
    __etcd_plan: "{{ __etcd_surveys | gpulab.core.etcd_plan(lab=__etcd_lab, settings=__etcd_settings) }}"
  vars:
    __etcd_surveys: >-
      {{ dict(ansible_play_batch | zip(__etcd_playing_surveys))
         | combine(__etcd_outside_answers | items2dict(key_name='item', value_name='survey')) }}
    __etcd_lab:
      hosts: "{{ groups[etcd_group] | default([]) }}"
      playing: "{{ ansible_play_batch }}"
      tls: "{{ etcd_tls | bool }}"
      client_port: "{{ etcd_client_port | int }}"
      peer_port: "{{ etcd_peer_port | int }}"
      retired: "{{ etcd_retired_members.split(',') if etcd_retired_members is string else etcd_retired_members }}"
      restore_on: "{{ __etcd_restore_on }}"
    __etcd_settings:
      install_from: "{{ etcd_install_from }}"
      version: "{{ etcd_version | string }}"
      checksums: "{{ etcd_checksums }}"
      certificate_days: "{{ etcd_certificate_days | int }}"
      renew_days: "{{ etcd_certificate_renew_days | int }}"
      renew_now: "{{ etcd_renew_certificates | bool }}"
      snapshot_keep: "{{ etcd_snapshot_keep | int }}"
      directories: ["{{ etcd_state_dir }}", "{{ etcd_snapshot_dir }}"]
  run_once: true

- name: Report what needs attention  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ __etcd_plan.error | default(__etcd_plan.warnings) }}"
  failed_when: __etcd_plan.error is defined
  when: __etcd_plan.error is defined or __etcd_plan.warnings | length > 0
  run_once: true
