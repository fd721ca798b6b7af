---
lab_defaults:
  image: "{{ example_image | default('nvidia/cuda:12.4.1-devel-ubuntu22.04') }}"
  idle_timeout: 3d

# Add each person's ssh_keys here.
lab_users:
  vision-group:
    max_gpus: 8
  students:
    max_gpus: 2

lab_fleet_containers:
  - name: detector
    owner: vision-group
    gpus: 4
    idle_timeout: never
    volumes:
      - "frames:/data"

  # It shares a volume with detector, so the two go to one host.
  - name: labelling
    owner: vision-group
    volumes:
      - "frames:/data:ro"

  - name: thesis
    owner: students
    gpus: 2
    expires: 2030-06-30

  - name: demo
    host: lab2
    gpus: 1

lab_fleet_volumes:
  - name: frames
    owner: vision-group
