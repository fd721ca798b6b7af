---
argument_specs:
  main:
    short_description: Run an etcd cluster on the GPU hosts, or use an external one
    description:
      - Chooses the members among the hosts, gives each host a certificate, and takes snapshots on a timer.
      - Members join, restart and leave one at a time.
      - With O(etcd_external_endpoints), it only tells the hosts where that cluster is.
    options: &options
      etcd_group:
        description: The inventory group whose hosts share one cluster.
        type: str
        default: gpu_hosts
      etcd_retired_members:
        description: Hosts to remove from the cluster and never choose again. They need not be in the inventory.
        type: list
        elements: str
        default: []
      etcd_address:
        description: The IP address by which the other hosts reach this one. Found by the role if empty.
        type: str
        default: ""
      etcd_client_port:
        description: The port for clients.
        type: int
        default: 2379
      etcd_peer_port:
        description: The port for other members.
        type: int
        default: 2380
      etcd_state_dir:
        description: Holds the member's data directory, and earlier ones that were set aside.
        type: path
        default: /var/lib/gpulab-etcd
      etcd_compaction_hours:
        description: How long etcd keeps old revisions.
        type: int
        default: 24
      etcd_timeout:
        description: Seconds to wait for a member to start or join.
        type: int
        default: 120
      etcd_tls:
        description: Whether etcd demands a certificate. Without one, anybody in a container can change it.
        type: bool
        default: true
      etcd_certificate_days:
        description: How long a new host certificate is valid.
        type: int
        default: 1825
      etcd_certificate_renew_days:
        description: A run renews the certificates that expire within so many days.
        type: int
        default: 365
      etcd_renew_certificates:
        description: Renew every host's certificate in this run.
        type: bool
        default: false
      etcd_snapshot_dir:
        description: Where snapshots are kept.
        type: path
        default: /var/backups/gpulab-etcd
      etcd_snapshot_schedule:
        description: When snapshots are taken, as a systemd calendar event.
        type: str
        default: "*-*-* 00/6:00"
      etcd_snapshot_keep:
        description: How many snapshots each host keeps.
        type: int
        default: 28
      etcd_install_from:
        description: V(auto) takes the distribution's package if it is recent enough, and otherwise downloads.
        type: str
        choices: [auto, package, download]
        default: auto
      etcd_version:
        description: The release to download.
        type: str
        default: 3.5.27
      etcd_download_url:
        description: The address under which etcd's releases lie, each in a folder such as C(v3.5.27).
        type: str
        default: https://github.com/etcd-io/etcd/releases/download
      etcd_checksums:
        description: The SHA-256 of each release archive, by version and architecture.
        type: dict
      etcd_external_endpoints:
        description: The URLs of an etcd to use instead of running one.
        type: list
        elements: str
        default: []
      etcd_external_ca_cert:
        description: The external etcd's CA certificate, on the host.
        type: path
        default: ""
      etcd_external_client_cert:
        description: The certificate to present to the external etcd, on the host.
        type: path
        default: ""
      etcd_external_client_key:
        description: The key of that certificate, on the host.
        type: path
        default: ""
  restore:
    short_description: Start the cluster again from a snapshot
    description:
      - Sets the members' data aside and starts a new cluster from the snapshot. The playbook
        C(gpulab.core.etcd_restore) runs this.
    options:
      <<: *options
      etcd_restore_snapshot:
        description: A path on the host, a file name in O(etcd_snapshot_dir), V(latest), or V(none) for an empty cluster.
        type: str
        required: true
      etcd_restore_host:
        description: The host that has the snapshot. By default the first one that is reachable.
        type: str
