---
ansible:
  env:
    GPULAB_UP: --hosts 3
