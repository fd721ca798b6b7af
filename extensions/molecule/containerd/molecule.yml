---
# The handover, snapshots, saved images and moves on Docker's containerd image store.
ansible:
  env:
    GPULAB_UP: --suite trixie --hosts 2
  playbooks:
    converge: ../shared/apply.yml
