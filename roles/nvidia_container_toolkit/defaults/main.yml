---
# meta/argument_specs.yml describes each variable.
nvidia_container_toolkit_enabled: true
nvidia_container_toolkit_version: ""
# The directory that holds deb/<architecture>/ and rpm/<architecture>/.
nvidia_container_toolkit_repository_url: https://nvidia.github.io/libnvidia-container/stable
nvidia_container_toolkit_key_url: https://nvidia.github.io/libnvidia-container/gpgkey
nvidia_container_toolkit_allow_restart: "{{ docker_xfs_allow_restart | default(false) }}"
