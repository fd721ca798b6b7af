---
argument_specs:
  main:
    short_description: Prepare a host for the modules of this collection
    description:
      - Puts the Python libraries of the modules in C(/opt/gpulab/venv), and writes C(/etc/gpulab/config.json).
      - Installs the command C(gpulab) and its timer.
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
      gpu_host_timer:
        description:
          - Whether a timer samples the cards, finishes interrupted changes, and takes idle and expired cards back.
        type: bool
        default: true
      gpu_host_sample_interval:
        description:
          - The time between two samples.
        type: str
        default: 1m
      gpu_host_reclaim_notice:
        description:
          - How long before its cards are taken back a container is warned. For idle cards, at most half of the timeout.
        type: str
        default: 1d
      gpu_host_webhook_url:
        description:
          - Where warnings and reclaims are posted as JSON. If empty, nowhere.
        type: str
        default: ""
      gpu_host_metrics_file:
        description:
          - The file that each sample writes for Prometheus. If empty, none.
        type: str
        default: /var/lib/prometheus/node-exporter/gpulab.prom
  preflight:
    short_description: List what the role would refuse, and change nothing
    description:
      - Registers C(gpu_host_preflight), whose C(problems) are the host's unmet needs.
    options: *options
