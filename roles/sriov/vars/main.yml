---
sriov_fleet_hosts: "{{ groups.gpu_hosts | default([]) }}"
sriov_fleet: "{{ dict(sriov_fleet_hosts | zip(sriov_fleet_hosts | map('extract', hostvars, 'sriov_pfs') | map('default', []))) }}"
