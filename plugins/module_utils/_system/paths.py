"""Which host paths a container may mount. People are root in it, so some paths would give them the host."""

from __future__ import annotations

import os

from .._model.host import Engine
from .._model.mounts import is_within
from .config import CONFIG_DIRECTORY, STATE_DIRECTORY, Config

_GUARDED = (
    "/var/run/docker.sock",
    "/run/containerd",
    "/run/docker",
    "/run/gpulab-rdma",
    "/var/lib/containerd",
    "/var/lib/gpulab-etcd",
    "/var/backups/gpulab-etcd",
    "/opt/gpulab",
    "/proc",
    str(CONFIG_DIRECTORY),
    str(STATE_DIRECTORY),
)


def mount_fault(path: str, config: Config, engine: Engine) -> str:
    """Why the path cannot be mounted. Empty if it can."""
    real = os.path.realpath(path)
    if not os.path.exists(real):
        return f"it does not exist on {config.host}. Create or mount it first."
    if real in map(os.path.realpath, config.allowed_mounts):
        return ""
    ours = (engine.root, config.docker_host.removeprefix("unix://"), config.etcd_client_key)
    for guarded in (os.path.realpath(item) for item in (*_GUARDED, *ours) if item and item.startswith("/")):
        if is_within(real, guarded) or is_within(guarded, real):
            return (
                f"it gives access to {guarded}, and with that to the host. "
                f"If you mean to, add {path} to gpu_host_allowed_mounts and run gpulab.core.provision."
            )
    return ""
