---
ansible:
  env:
    GPULAB_UP: --bare --suite bookworm
