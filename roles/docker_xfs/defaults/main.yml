---
# meta/argument_specs.yml describes each variable.
docker_xfs_device: ""
docker_xfs_wipe_device: ""
docker_xfs_existing_mount: ""
docker_xfs_image_path: /var/lib/docker-xfs.img
docker_xfs_image_size: auto
docker_xfs_mount_point: /var/lib/docker-xfs
docker_xfs_require_quotas: false

docker_xfs_move_existing: false
docker_xfs_allow_restart: false
docker_xfs_image_store: auto
docker_xfs_daemon_options: {}

# By default: docker.io (with docker-cli where it is a package of its own), xfsprogs; on EL, Docker's own packages.
docker_xfs_packages: []
docker_xfs_repository_url: https://download.docker.com/linux/rhel
docker_xfs_key_url: "{{ docker_xfs_repository_url }}/gpg"
