---
# SR-IOV VFs of emulated igb cards, on Docker 26.
ansible:
  env:
    GPULAB_RIG: tests/vm/vm
    GPULAB_UP: --bare --sriov
  playbooks:
    converge: ../shared/vm_site.yml

# A second `site` takes minutes under emulation. A test runs the sriov role's module again instead.
scenario:
  test_sequence: [create, converge, verify, destroy]
