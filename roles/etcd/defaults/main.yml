---
etcd_group: gpu_hosts
etcd_retired_members: []
etcd_address: ""
etcd_client_port: 2379
etcd_peer_port: 2380
etcd_state_dir: /var/lib/gpulab-etcd
etcd_compaction_hours: 24
etcd_timeout: 120

etcd_tls: true
etcd_certificate_days: 1825
etcd_certificate_renew_days: 365
etcd_renew_certificates: false

etcd_snapshot_dir: /var/backups/gpulab-etcd
etcd_snapshot_schedule: "*-*-* 00/6:00"
etcd_snapshot_keep: 28

etcd_install_from: auto
etcd_version: 3.5.27
etcd_download_url: https://github.com/etcd-io/etcd/releases/download
etcd_checksums:
  3.5.27-amd64: 0aad9a9e4e0817a021e933f9806a2b2960a62f949ad5a3d6436d8886945cb1bc
  3.5.27-arm64: 1277309f540c5a0329c428f95455c9f76d24f768c8d28fd2753e891c379053fa

etcd_external_endpoints: []
etcd_external_ca_cert: ""
etcd_external_client_cert: ""
etcd_external_client_key: ""
