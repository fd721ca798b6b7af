---
docker_xfs_image_store: containerd
lab_containers:
  - {name: mankind, image: gpulab-test/busybox, gpus: 1}
