---
# SR-IOV VFs of emulated igb cards, on Docker 26.
ansible:
  env:
    GPULAB_RIG: tests/vm/vm
    GPULAB_UP: --bare --sriov
  playbooks:
    converge: ../shared/vm_site.yml
