---
- name: Refuse a restore that cannot be done here
  ansible.builtin.fail:
    msg: >-
      {{ 'This lab uses an external etcd. Restore it with its own tools.' if etcd_external_endpoints
         else 'etcd_restore_snapshot is empty. Set it to a snapshot, to latest or to none.' }}
  when: etcd_external_endpoints | length > 0 or not etcd_restore_snapshot

- name: Start the cluster again from a snapshot
  ansible.builtin.include_tasks: cluster.yml
  vars:
    __etcd_restore_on: "{{ etcd_restore_host | default(ansible_play_batch | first, true) }}"
    __etcd_snapshot: "{{ etcd_restore_snapshot }}"
