---
requires_ansible: ">=2.19.0"
action_groups:
  gpu:
    - fleet_move
    - fleet_place
    - fleet_survey
    - gpu_container
    - gpu_container_exec
    - gpu_container_info
    - gpu_container_rollback
    - gpu_facts
    - gpu_fleet_info
    - gpu_image
    - gpu_roster
    - gpu_snapshot
    - gpu_volume
    - gpu_volume_info
