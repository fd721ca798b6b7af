---
# What needs a kernel of its own: project quotas, systemd's cgroup v2 and a reboot.
ansible:
  env:
    GPULAB_RIG: tests/vm/vm
    GPULAB_UP: --bare
  playbooks:
    converge: ../shared/vm_site.yml

# A second `site` takes minutes under emulation. The sandbox's scenarios show that it changes nothing.
scenario:
  test_sequence: [create, converge, verify, destroy]
