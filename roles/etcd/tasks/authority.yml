---
- name: Read the CA's key from a host that keeps it  # noqa: run-once[task]
  ansible.builtin.slurp:
    src: /etc/gpulab/pki/ca.key
  delegate_to: "{{ __etcd_plan.ca_holder or inventory_hostname }}"
  run_once: true
  no_log: true
  when: __etcd_plan.ca_holder != ''
  register: __etcd_ca_key

- name: Hold the CA in memory, making one if there is none  # noqa: run-once[task]
  ansible.builtin.set_fact:
    __etcd_authority: >-
      {{ __etcd_plan.ca_cert | gpulab.core.etcd_authority(key=__etcd_ca_key.content | default('') | b64decode) }}
  run_once: true
  no_log: true

- name: Get the public key of each host that is due for a certificate
  gpulab.core.etcd_host_key:
  changed_when: true
  when: __etcd_me.needs_certificate
  register: __etcd_key
