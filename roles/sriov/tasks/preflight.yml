---
- name: Check the SR-IOV cards and their addresses
  gpulab.core.provision_sriov:
    host: "{{ inventory_hostname }}"
    pfs: "{{ sriov_pfs }}"
    fleet: "{{ sriov_fleet }}"
    netns_mode: "{{ sriov_netns_mode }}"
  when: sriov_pfs is truthy
  check_mode: true
  diff: false
  changed_when: false
  failed_when: false
  register: sriov_preflight
