---
docker_xfs_device: /dev/vdb
docker_xfs_require_quotas: true
