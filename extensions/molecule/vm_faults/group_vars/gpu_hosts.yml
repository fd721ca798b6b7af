---
docker_xfs_device: /dev/vdb
docker_xfs_require_quotas: true

lab_volumes:
  - {name: data, size: 8M}

lab_containers:
  - {name: me, image: gpulab-test/busybox, gpus: 1, ports: [22], volumes: ["data:/data"], disk_size: 8M}
