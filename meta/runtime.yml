---
requires_ansible: ">=2.19.0"
action_groups:
  gpu:
    - gpu_container
    - gpu_facts
    - gpu_roster
    - gpu_volume
