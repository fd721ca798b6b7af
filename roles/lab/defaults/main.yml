---
# meta/argument_specs.yml describes each variable.
lab_containers: []
lab_volumes: []
lab_fleet_containers: []
lab_fleet_volumes: []
lab_out_of_service: false
lab_gpus_out_of_service: []
lab_defaults: {}
lab_users: {}
lab_undeclared: keep
lab_ssh_dir: "{{ inventory_dir | default('.', true) }}/.lab-ssh"
lab_timeout: 14400
