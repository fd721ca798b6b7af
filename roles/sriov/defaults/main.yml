---
# meta/argument_specs.yml describes each variable.
sriov_pfs: []
sriov_netns_mode: keep
