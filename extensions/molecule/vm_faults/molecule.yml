---
# The faults that need a kernel of their own: a power cut, and a kill between the calls of a real resize.
ansible:
  env:
    GPULAB_RIG: tests/vm/vm
    GPULAB_UP: --bare
  playbooks:
    converge: ../shared/vm_site.yml

scenario:
  test_sequence: [create, converge, verify, destroy]
