---
# ansible-playbook gpulab.core.etcd_restore -e etcd_restore_snapshot=latest [-e etcd_restore_host=lab2]
- name: Restore etcd from a snapshot
  hosts: "{{ etcd_group | default('gpu_hosts') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Restore etcd
      ansible.builtin.import_role:
        name: gpulab.core.etcd
        tasks_from: restore
