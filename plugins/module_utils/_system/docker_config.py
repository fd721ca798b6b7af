"""The Docker configuration of one version of a container."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .._model.fabric import Fabric
from .._model.host import DockerContainer, Engine, Gpus, Image
from .._model.mounts import LOGIN_DIRECTORY, Mount
from .._model.records import Label
from .._model.spec import ContainerSpec
from .docker_documents import RECORD_LABEL
from .documents import encode
from .fabric import docker_settings
from .toolkit import gpu_settings

RESTART_POLICY = {"Name": "unless-stopped"}

_STAY_UP = ("sleep", "2147483647")


def container_config(
    label: Label,
    image: Image,
    secrets: Mapping[str, str],
    carried: Sequence[Mount],
    login_directory: Path,
    gpus: Gpus,
    engine: Engine,
    fabric: Fabric,
) -> dict[str, Any]:
    """`carried` are the Docker volumes that the previous version had without declaring them."""
    version = label.intent.target
    spec = version.spec
    adopted = spec.adopted_settings.get("Config", {})
    devices, visible = gpu_settings(version.gpus, gpus, engine)
    env = {**fabric.environment(version.vfs), **spec.env, **secrets, "NVIDIA_VISIBLE_DEVICES": visible}
    mounts = [*spec.mounts, *carried]
    user = adopted.get("User") or image.user
    argv = [*adopted.get("Entrypoint", image.entrypoint), *spec.command] if spec.command else list(_STAY_UP)
    if spec.login:
        mounts.append(Mount(str(login_directory), LOGIN_DIRECTORY, read_only=True))
        # sshd needs root. The start script runs the command as the image's user.
        argv, user = ["/bin/sh", f"{LOGIN_DIRECTORY}/start", user, *argv], "0"
    return {
        "Hostname": label.name,
        **adopted,
        "Image": version.image_id,
        "User": user,
        "Entrypoint": argv[:1],
        "Cmd": argv[1:],
        "Env": [f"{name}={value}" for name, value in env.items()],
        "Labels": {**adopted.get("Labels", {}), RECORD_LABEL: encode(label).decode()},
        "ExposedPorts": {inside: {} for inside in version.ports},
        "HostConfig": {
            **spec.adopted_settings.get("HostConfig", {}),
            **devices,
            **docker_settings(version.vfs, fabric, spec.adopted_settings.get("HostConfig", {})),
            **limits(spec, engine),
            "Init": True,  # So that a stop does not wait out its timeout.
            "RestartPolicy": RESTART_POLICY,
            "ShmSize": spec.shm_size or engine.memory // 2,
            "PortBindings": {inside: [{"HostPort": str(number)}] for inside, number in version.ports.items()},
            "Mounts": list(map(_mount, mounts)),
        },
    }


def limits(spec: ContainerSpec, engine: Engine, now: DockerContainer | None = None) -> dict[str, int]:
    """Docker reads 0 as "leave it", so a limit is lifted by raising it to the whole host."""
    cpus = spec.cpus or (engine.cpus if now and now.cpus else 0)
    memory = spec.memory or (engine.memory if now and now.memory else 0)
    return {"NanoCpus": round(cpus * 1e9), "Memory": memory, "MemorySwap": memory}


def _mount(mount: Mount) -> dict[str, Any]:
    """The Mounts form fails on a missing host path, where the Binds form would make an empty directory."""
    kind = "bind" if mount.is_host_path else "volume"
    return {"Type": kind, "Source": mount.source, "Target": mount.target, "ReadOnly": mount.read_only}
