---
argument_specs:
  main:
    short_description: Apply the containers and volumes that the inventory declares
    description:
      - Gives a host's whole declaration to M(gpulab.core.gpu_roster), and writes each owner's SSH files.
    options:
      lab_containers:
        description: This host's containers, each with the options of M(gpulab.core.gpu_container).
        type: raw
        default: []
      lab_volumes:
        description: This host's volumes, each with the options of M(gpulab.core.gpu_volume).
        type: raw
        default: []
      lab_fleet_containers:
        description: Containers that go where they fit best, or to their C(host). Give all hosts the same list.
        type: raw
        default: []
      lab_fleet_volumes:
        description: Volumes that go where the container of the fleet that mounts them goes.
        type: raw
        default: []
      lab_out_of_service:
        description: Whether nothing new is to be placed on this host or moved to it.
        type: bool
        default: false
      lab_gpus_out_of_service:
        description: The UUIDs of this host's cards that are not to be handed out.
        type: raw
        default: []
      lab_defaults:
        description: Options for every container that does not give them itself.
        type: raw
        default: {}
      lab_users:
        description: People by name, each with C(ssh_keys) and C(max_gpus). A container gets the keys of its C(owner).
        type: raw
        default: {}
      lab_undeclared:
        description: What happens to our containers that the inventory leaves out. Volumes are always kept.
        type: str
        choices: [keep, stop, remove]
        default: keep
      lab_ssh_dir:
        description:
          - Where on the controller each owner's C(ssh_config) and C(known_hosts) go.
          - The default is C(.lab-ssh) beside the inventory, which Ansible does not read as part of it.
        type: str
      lab_timeout:
        description: Seconds that long work, such as a pull, may take.
        type: int
        default: 14400
