---
galaxy_info:
  author: gpulab.core contributors
  description: Make SR-IOV virtual functions for RDMA in containers
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bookworm, trixie]
    - name: Ubuntu
      versions: [jammy, noble]
    - name: EL
      versions: ["9"]
dependencies: []
