---
docker_xfs_device: /dev/vdb
docker_xfs_require_quotas: true
docker_xfs_image_store: containerd

lab_volumes:
  - name: data
    size: 8M

lab_containers:
  - name: mankind
    image: gpulab-test/busybox
    command: [httpd, -f, -p, "8080", -h, /data]
    gpus: 1
    memory: 256M
    disk_size: 8M
    volumes: ["data:/data"]
    ports: [8080]
