---
- name: Check the host's settings
  gpulab.core.provision_host:
    name: "{{ gpu_host_name }}"
    address: "{{ gpu_host_address }}"
    docker_host: "{{ gpu_host_docker_host }}"
    first_port: "{{ gpu_host_first_port }}"
    last_port: "{{ gpu_host_last_port }}"
    allowed_mounts: "{{ gpu_host_allowed_mounts }}"
    pip_index_url: "{{ gpu_host_pip_index_url }}"
    pip_find_links: "{{ gpu_host_pip_find_links }}"
    timer: "{{ gpu_host_timer }}"
    sample_interval: "{{ gpu_host_sample_interval }}"
    reclaim_notice: "{{ gpu_host_reclaim_notice }}"
    webhook_url: "{{ gpu_host_webhook_url }}"
    metrics_file: "{{ gpu_host_metrics_file }}"
    requirements: "{{ lookup('ansible.builtin.file', role_path ~ '/files/requirements.txt').splitlines() }}"
  check_mode: true
  diff: false
  changed_when: false
  failed_when: false
  register: gpu_host_preflight
