---
# Each PF has a subnet of its own, and the switch routes between them.
sriov_pfs:
  - name: ens1np0
    vfs: 16
    mtu: 9000
    subnet: 10.1.1.0/24
    addresses: 10.1.1.16-10.1.1.31
    gateway: 10.1.1.1
    routes: [10.0.0.0/12]
  - name: ens2np0
    vfs: 16
    mtu: 9000
    subnet: 10.1.2.0/24
    addresses: 10.1.2.16-10.1.2.31
    gateway: 10.1.2.1
    routes: [10.0.0.0/12]
