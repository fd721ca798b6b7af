---
lab_volumes:
  - {name: data, size: 8M}

lab_containers:
  - {name: mankind, image: gpulab-test/busybox, gpus: 1, volumes: ["data:/data"], disk_size: 8M}
