---
- name: Find a host for each container of the fleet
  ansible.builtin.include_tasks: place.yml
  when: lab_fleet_containers is truthy or lab_fleet_volumes is truthy

# A run with nothing long to do is this one call to the host. Every other task is skipped, or runs on the controller.
- name: Apply the containers and volumes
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
    defer_long_work: true
  register: lab_quick
  # Those entries that were applied still get their SSH files. The last task then fails, naming the others.
  failed_when: lab_quick is failed and lab_quick.failures is undefined

- name: Do the long work in the background
  ansible.builtin.include_tasks: long_work.yml
  when: lab_quick.long_work | length > 0

- name: Write each owner's SSH files, and show who has what
  gpulab.core.lab_report:
    roster: "{{ lab_long if lab_quick.long_work else lab_quick }}"
    ssh_dir: "{{ lab_ssh_dir }}"
