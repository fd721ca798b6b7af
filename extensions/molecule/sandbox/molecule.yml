---
# The sandbox itself: what the other scenarios take for granted.
ansible:
  env:
    GPULAB_UP: --bare --topology tests/rig/topologies/dgx-a100.txt
