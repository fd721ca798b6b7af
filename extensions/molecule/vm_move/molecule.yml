---
# A move between two hosts that enforce limits.
ansible:
  env:
    GPULAB_RIG: tests/vm/vm
    GPULAB_UP: --bare --hosts 2
  playbooks:
    converge: ../shared/vm_site.yml

scenario:
  test_sequence: [create, converge, verify, destroy]
