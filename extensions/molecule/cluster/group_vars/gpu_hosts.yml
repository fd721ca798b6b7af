---
etcd_download_url: file:///srv/etcd
lab_containers:
  - name: a
    image: gpulab-test/busybox
    gpus: 1
