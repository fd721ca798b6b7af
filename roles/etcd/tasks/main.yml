---
- name: Use an external etcd
  gpulab.core.etcd_client:
    endpoints: "{{ etcd_external_endpoints }}"
    ca_cert: "{{ etcd_external_ca_cert or omit }}"
    client_cert: "{{ etcd_external_client_cert or omit }}"
    client_key: "{{ etcd_external_client_key or omit }}"
  when: etcd_external_endpoints | length > 0

- name: Run etcd on the lab's own hosts
  ansible.builtin.include_tasks: cluster.yml
  when: etcd_external_endpoints | length == 0
