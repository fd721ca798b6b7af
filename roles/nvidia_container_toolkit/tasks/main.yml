---
- name: Install and configure the NVIDIA Container Toolkit
  gpulab.core.provision_toolkit:
    enabled: "{{ nvidia_container_toolkit_enabled }}"
    version: "{{ nvidia_container_toolkit_version }}"
    repository_url: "{{ nvidia_container_toolkit_repository_url }}"
    key_url: "{{ nvidia_container_toolkit_key_url }}"
    allow_restart: "{{ nvidia_container_toolkit_allow_restart }}"
