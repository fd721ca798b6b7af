---
argument_specs:
  main:
    short_description: Prepare a host for the modules of this collection
    description:
      - Puts the Python libraries of the modules in C(/opt/gpulab/venv), and writes C(/etc/gpulab/config.json).
    options: &options
      gpu_host_name:
        description:
          - The name under which etcd keeps this host's records. It cannot change later. By default, the inventory's
            name.
        type: str
      gpu_host_address:
        description:
          - The address at which people reach this host's containers. By default, the one that Ansible connects to.
        type: str
      gpu_host_docker_host:
        description:
          - Docker's socket on this host.
        type: str
        default: unix:///var/run/docker.sock
      gpu_host_first_port:
        description:
          - The first host port that is handed out to containers.
        type: int
        default: 40000
      gpu_host_last_port:
        description:
          - The last host port that is handed out to containers.
        type: int
        default: 49999
      gpu_host_allowed_mounts:
        description:
          - Host paths that containers may mount although that gives control of the host, such as Docker's socket.
        type: list
        elements: str
        default: []
      gpu_host_pip_index_url:
        description:
          - The Python package index. If empty, pip's own settings on the host apply.
        type: str
        default: ""
      gpu_host_pip_find_links:
        description:
          - A directory on the host, or a URL, with wheels. If no index is given as well, none is contacted.
        type: str
        default: ""
  preflight:
    short_description: List what the role would refuse, and change nothing
    description:
      - Registers C(gpu_host_preflight), whose C(problems) are the host's unmet needs.
    options: *options
