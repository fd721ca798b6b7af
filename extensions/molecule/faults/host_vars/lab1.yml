---
lab_containers:
  - {name: mankind, image: gpulab-test/busybox, gpus: 1}
