---
# Limits on Docker's containerd image store, and cards handed over by CDI.
ansible:
  env:
    GPULAB_RIG: tests/vm/vm
    GPULAB_UP: --bare --suite sid
  playbooks:
    converge: ../shared/vm_site.yml

# A second `site` takes minutes under emulation. The sandbox's scenarios show that it changes nothing.
scenario:
  test_sequence: [create, converge, verify, destroy]
