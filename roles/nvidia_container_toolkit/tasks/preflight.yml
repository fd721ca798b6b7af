---
- name: Check the GPUs and their driver
  gpulab.core.provision_toolkit:
    enabled: "{{ nvidia_container_toolkit_enabled }}"
    version: "{{ nvidia_container_toolkit_version }}"
    repository_url: "{{ nvidia_container_toolkit_repository_url }}"
    key_url: "{{ nvidia_container_toolkit_key_url }}"
    allow_restart: "{{ nvidia_container_toolkit_allow_restart }}"
  check_mode: true
  diff: false
  changed_when: false
  failed_when: false
  register: nvidia_container_toolkit_preflight
