---
- name: Start to {{ lab_quick.long_work | join(', ') }}
  gpulab.core.gpu_roster:
    containers: "{{ lab_containers }}"
    volumes: "{{ lab_volumes }}"
    defaults: "{{ lab_defaults }}"
    users: "{{ lab_users }}"
    undeclared: "{{ lab_undeclared }}"
    fleet_containers: "{{ lab_fleet_containers }}"
    fleet_volumes: "{{ lab_fleet_volumes }}"
    out_of_service: "{{ lab_out_of_service }}"
    gpus_out_of_service: "{{ lab_gpus_out_of_service or [] }}"
    placement: "{{ lab_placed.placement | default({}) }}"
  async: "{{ lab_timeout }}"
  poll: 0
  register: lab_job
  changed_when: false

- name: Wait for that
  gpulab.core.gpu_wait:
    job: "{{ lab_job }}"
  register: lab_long
  failed_when: lab_long is failed and lab_long.failures is undefined
