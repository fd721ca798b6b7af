---
argument_specs:
  main:
    short_description: Install Docker and put its root on XFS
    description:
      - Installs Docker, or keeps the one that is there, and puts its root on XFS with reflinks and project quotas.
      - It never formats a device that holds anything, moves data or restarts Docker under running containers unless
        asked.
    options: &options
      docker_xfs_device:
        description:
          - A blank block device to format for Docker. Prefer a name under C(/dev/disk/by-id).
        type: str
        default: ""
      docker_xfs_wipe_device:
        description:
          - The path of the named device once more, as consent to erase what it holds. A file system that the role
            made is never erased.
        type: str
        default: ""
      docker_xfs_existing_mount:
        description:
          - The mount point of an XFS that is already there. Docker's root becomes C(docker) in it.
        type: str
        default: ""
      docker_xfs_image_path:
        description:
          - The preallocated image file that is used when neither a device nor a mount is named.
        type: str
        default: /var/lib/docker-xfs.img
      docker_xfs_image_size:
        description:
          - The size of the image file, such as C(500G). It can grow later, but not shrink. V(auto) takes half of the
            free space and leaves at least 5G.
        type: str
        default: auto
      docker_xfs_mount_point:
        description:
          - Where the device or the image file is mounted. Docker's root becomes C(docker) in it.
        type: str
        default: /var/lib/docker-xfs
      docker_xfs_require_quotas:
        description:
          - Refuse a host that cannot have project quotas. Otherwise it gets a warning, and refuses sizes later.
        type: bool
        default: false
      docker_xfs_move_existing:
        description:
          - Copy the data of an existing Docker to the XFS, verify the copy and keep the original. Otherwise a Docker
            that holds data stays where it is.
        type: bool
        default: false
      docker_xfs_allow_restart:
        description:
          - Restart Docker even while containers run. They are started again afterwards.
        type: bool
        default: false
      docker_xfs_image_store:
        description:
          - The image store of a Docker that holds no data. V(auto) keeps the one in use, and picks overlay2 on a
            fresh host.
        type: str
        choices: [auto, overlay2, containerd]
        default: auto
      docker_xfs_daemon_options:
        description:
          - More keys for C(daemon.json). Objects are merged, lists are replaced, and null removes a key.
        type: dict
        default: {}
      docker_xfs_packages:
        description:
          - The packages to install on a host without Docker. If empty, the distribution's C(docker.io), or
            C(docker-ce) on EL.
        type: list
        elements: str
        default: []
      docker_xfs_repository_url:
        description:
          - Docker's package repository. Used only on EL.
        type: str
        default: https://download.docker.com/linux/rhel
      docker_xfs_key_url:
        description:
          - The signing key of that repository. Used only on EL. By default, C(gpg) in the repository.
        type: str
  preflight:
    short_description: List what the role would refuse, and change nothing
    description:
      - Registers C(docker_xfs_preflight), whose C(problems) are the host's unmet needs.
    options: *options
