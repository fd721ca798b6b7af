---
- name: See what room each host has
  gpulab.core.fleet_survey:
    containers: "{{ lab_containers }}"
    volumes: "{{ lab_volumes }}"
    defaults: "{{ lab_defaults }}"
    users: "{{ lab_users }}"
    undeclared: "{{ lab_undeclared }}"
    fleet_containers: "{{ lab_fleet_containers }}"
    fleet_volumes: "{{ lab_fleet_volumes }}"
    out_of_service: "{{ lab_out_of_service }}"
    gpus_out_of_service: "{{ lab_gpus_out_of_service or [] }}"
  register: lab_survey

- name: Place the containers that have no host yet # noqa: run-once[task]
  gpulab.core.fleet_place:
    fleet_containers: "{{ lab_fleet_containers }}"
    fleet_volumes: "{{ lab_fleet_volumes }}"
    defaults: "{{ lab_defaults }}"
    rooms: "{{ ansible_play_batch | map('extract', hostvars, ['lab_survey', 'room']) }}"
    hosts: "{{ groups.gpu_hosts | default(ansible_play_hosts_all) | gpulab.core.fleet_names(hostvars) | list }}"
  run_once: true
  register: lab_placed
