---
argument_specs:
  main:
    short_description: Install and configure the NVIDIA Container Toolkit
    description:
      - Installs the toolkit from NVIDIA's signed repository, adds its runtime to Docker, and has the device nodes and
        the CDI specification made before each start of Docker.
      - A host without NVIDIA GPUs is left alone. The driver is checked, but not installed.
    options: &options
      nvidia_container_toolkit_enabled:
        description:
          - Whether this host's GPUs are for containers. If not, the host is left alone.
        type: bool
        default: true
      nvidia_container_toolkit_version:
        description:
          - The version to install and hold, such as C(1.17.8-1). If empty, an installed toolkit is kept and a missing
            one is the newest.
        type: str
        default: ""
      nvidia_container_toolkit_repository_url:
        description:
          - The directory of the repository that holds C(deb/) and C(rpm/).
        type: str
        default: https://nvidia.github.io/libnvidia-container/stable
      nvidia_container_toolkit_key_url:
        description:
          - The ASCII-armoured key that signs the repository.
        type: str
        default: https://nvidia.github.io/libnvidia-container/gpgkey
      nvidia_container_toolkit_allow_restart:
        description:
          - Restart Docker even while containers run. They are started again afterwards. By default, the value of
            C(docker_xfs_allow_restart).
        type: bool
  preflight:
    short_description: List what the role would refuse, and change nothing
    description:
      - Registers C(nvidia_container_toolkit_preflight), whose C(problems) are the host's unmet needs.
    options: *options
