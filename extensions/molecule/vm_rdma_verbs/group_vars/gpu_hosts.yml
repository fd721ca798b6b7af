---
# Both cards are on one hub and in one subnet, where a VF could answer for another.
sriov_pfs:
  - name: eth1
    vfs: 3
    subnet: 10.71.0.0/24
    addresses: 10.71.0.16-10.71.0.31
    mtu: 2000
    gateway: 10.71.0.1
    routes: [10.72.0.0/16]
    soft_roce: true
  - name: eth2
    vfs: 3
    subnet: 10.71.0.0/24
    addresses: 10.71.0.32-10.71.0.47
    mtu: 2000
    gateway: 10.71.0.1
    routes: [10.72.0.0/16]
    soft_roce: true

lab_defaults:
  image: gpulab-test/busybox
  rdma: true
  ports: [8080]
  # The image has no verbs library, so it borrows the guest's.
  volumes: ["/usr:/guest:ro", "/etc/libibverbs.d:/etc/libibverbs.d:ro"]
  # /dev/shm is empty at each start, so the page is always from the latest one.
  command:
    - sh
    - -c
    - (ip -o address; ip -o link; ip rule; ip route show table all) >/dev/shm/index.html; exec httpd -f -p 8080 -h /dev/shm

lab_containers:
  - name: alice
    gpus: 1
  - name: bob
