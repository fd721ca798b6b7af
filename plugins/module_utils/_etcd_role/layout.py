"""Where the etcd role keeps things on a host."""

from __future__ import annotations

from pathlib import Path

UNIT = "gpulab-etcd.service"
SNAPSHOT_TIMER = "gpulab-etcd-snapshot.timer"
USER = "gpulab-etcd"

CLIENT_CONFIG = Path("/etc/gpulab/etcd.json")
CLUSTER_RECORD = Path("/etc/gpulab/etcd-cluster.json")
ETCDCTL_ENVIRONMENT = Path("/etc/gpulab/etcdctl.env")

PKI = Path("/etc/gpulab/pki")
CA_CERT = PKI / "ca.crt"
CA_KEY = PKI / "ca.key"
HOST_CERT = PKI / "host.crt"
HOST_KEY = PKI / "host.key"

# Exists only while a member starts for the first time. Without it, the unit refuses to start on an empty directory.
FIRST_START = Path("/run/gpulab-etcd-first-start.env")
