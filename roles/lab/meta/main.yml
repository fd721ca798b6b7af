---
galaxy_info:
  author: gpulab.core contributors
  description: Apply the containers and volumes that the inventory declares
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
