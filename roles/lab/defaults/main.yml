---
# meta/argument_specs.yml describes each variable.
lab_containers: []
lab_volumes: []
lab_defaults: {}
lab_users: {}
lab_undeclared: keep
lab_ssh_dir: "{{ inventory_dir | default('.', true) }}/.lab-ssh"
lab_timeout: 14400
