---
# The handover, snapshots and saved images on Docker's containerd image store.
ansible:
  env:
    GPULAB_UP: --suite trixie
  playbooks:
    converge: ../shared/apply.yml
