---
# meta/argument_specs.yml describes each variable.
gpu_host_name: "{{ inventory_hostname }}"
gpu_host_address: "{{ ansible_host | default(inventory_hostname) }}"
gpu_host_docker_host: unix:///var/run/docker.sock
gpu_host_first_port: 40000
gpu_host_last_port: 49999
gpu_host_allowed_mounts: []

gpu_host_timer: true
gpu_host_sample_interval: 1m
gpu_host_reclaim_notice: 1d
gpu_host_webhook_url: ""
gpu_host_metrics_file: /var/lib/prometheus/node-exporter/gpulab.prom

# With neither, pip's own settings apply. With only gpu_host_pip_find_links, no index is contacted.
gpu_host_pip_index_url: ""
gpu_host_pip_find_links: ""
