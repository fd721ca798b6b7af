---
- name: Make SR-IOV virtual functions for containers
  gpulab.core.provision_sriov:
    host: "{{ inventory_hostname }}"
    pfs: "{{ sriov_pfs }}"
    fleet: "{{ sriov_fleet }}"
    netns_mode: "{{ sriov_netns_mode }}"
  when: sriov_pfs is truthy
