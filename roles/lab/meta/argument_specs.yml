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
      lab_defaults:
        description: Options for every container that does not give them itself.
        type: raw
        default: {}
      lab_users:
        description: People by name, each with C(ssh_keys). A container gets the keys of its C(owner).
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
