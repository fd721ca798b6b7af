---
- name: Check Docker and its disk
  gpulab.core.provision_docker:
    device: "{{ docker_xfs_device }}"
    wipe_device: "{{ docker_xfs_wipe_device }}"
    existing_mount: "{{ docker_xfs_existing_mount }}"
    image_path: "{{ docker_xfs_image_path }}"
    image_size: "{{ docker_xfs_image_size }}"
    mount_point: "{{ docker_xfs_mount_point }}"
    require_quotas: "{{ docker_xfs_require_quotas }}"
    move_existing: "{{ docker_xfs_move_existing }}"
    allow_restart: "{{ docker_xfs_allow_restart }}"
    image_store: "{{ docker_xfs_image_store }}"
    daemon_options: "{{ docker_xfs_daemon_options }}"
    packages: "{{ docker_xfs_packages }}"
    repository_url: "{{ docker_xfs_repository_url }}"
    key_url: "{{ docker_xfs_key_url }}"
  check_mode: true
  diff: false
  changed_when: false
  failed_when: false
  register: docker_xfs_preflight
