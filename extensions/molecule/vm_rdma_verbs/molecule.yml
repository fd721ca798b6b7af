---
# SR-IOV VFs of emulated igb cards, on Docker 28 and with soft-RoCE.
ansible:
  env:
    GPULAB_RIG: tests/vm/vm
    GPULAB_UP: --bare --sriov --suite sid
  playbooks:
    converge: ../shared/vm_site.yml

# A second `site` takes minutes under emulation. A test runs the sriov role's module again instead.
scenario:
  test_sequence: [create, converge, verify, destroy]
