"""What Docker's API answers, as our values."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .._model.host import DockerContainer, Engine, Image
from .._model.mounts import Mount
from .._model.ports import host_socket
from .._model.records import Label
from .._model.spec import PAUSED, STARTED, STOPPED
from .documents import decode

RECORD_LABEL = "gpulab.record"
SHARES_GPUS_LABEL = "gpulab.shares-gpus"


def parse_engine(info: dict[str, Any]) -> Engine:
    snapshotter = ["driver-type", "io.containerd.snapshotter.v1"] in (info.get("DriverStatus") or ())
    return Engine(
        id=info["ID"],
        version=tuple(map(int, re.findall(r"\d+", info["ServerVersion"])[:2])),
        root=info["DockerRootDir"],
        storage="containerd" if snapshotter and info["Driver"] == "overlayfs" else info["Driver"],
        containerd_address=(info.get("Containerd") or {}).get("Address", ""),
        has_cdi=bool(info.get("CDISpecDirs")),
        cpus=info["NCPU"],
        memory=info["MemTotal"],
        runtimes=tuple(info.get("Runtimes") or ()),
    )


def parse_env(lines: Iterable[str] | None) -> dict[str, str]:
    return {name: value for name, equals, value in (line.partition("=") for line in lines or ()) if equals}


def parse_image(document: dict[str, Any]) -> Image:
    config = document.get("Config") or {}
    return Image(
        id=document["Id"],
        entrypoint=tuple(config.get("Entrypoint") or ()),
        command=tuple(config.get("Cmd") or ()),
        user=config.get("User") or "",
        env=parse_env(config.get("Env")),
        labels=config.get("Labels") or {},
    )


def parse_container(document: dict[str, Any]) -> DockerContainer:
    config, settings, state = document["Config"], document["HostConfig"], document["State"]
    labels, name = config.get("Labels") or {}, document["Name"].lstrip("/")
    label = labels.get(RECORD_LABEL)
    bindings = {**(settings.get("PortBindings") or {}), **_live_ports(document)}
    published = [
        (inside, int(binding["HostPort"]))
        for inside, bound in bindings.items()
        for binding in bound or ()
        if binding["HostPort"].isdigit()
    ]
    env = parse_env(config.get("Env"))
    return DockerContainer(
        id=document["Id"],
        name=name,
        state=PAUSED if state["Paused"] else STARTED if state["Running"] else STOPPED,
        label=Label.load(decode(label, f"The label {RECORD_LABEL} of {name}")) if label else None,
        image_id=document["Image"],
        env=env,
        cpus=round((settings.get("NanoCpus") or 0) / 1e9, 2),
        memory=settings.get("Memory") or 0,
        ports=dict(published),
        sockets=frozenset(host_socket(inside, number) for inside, number in published),
        volumes=tuple(
            Mount(mount["Name"], mount["Destination"], not mount["RW"])
            for mount in document.get("Mounts") or ()
            if mount["Type"] == "volume"
        ),
        gpu_requests=_gpu_requests(settings, env),
        shares_gpus=labels.get(SHARES_GPUS_LABEL) == "true",
        retired=(settings.get("RestartPolicy") or {}).get("Name") in ("no", "", None),
        restarting=state["Restarting"],
        restart_count=document["RestartCount"],
        ever_started=not state["StartedAt"].startswith("0001"),
        pid=state["Pid"],
        upper_directory=((document.get("GraphDriver") or {}).get("Data") or {}).get("UpperDir", ""),
    )


def _live_ports(document: dict[str, Any]) -> dict[str, Any]:
    ports = (document.get("NetworkSettings") or {}).get("Ports") or {}
    return {inside: bound for inside, bound in ports.items() if bound}


def _gpu_requests(settings: dict[str, Any], env: dict[str, str]) -> tuple[str, ...]:
    requests = [
        device["PathOnHost"]
        for device in settings.get("Devices") or ()
        if re.fullmatch(r"/dev/nvidia\d+", device["PathOnHost"])
    ]
    for request in settings.get("DeviceRequests") or ():
        names = request.get("DeviceIDs") or ()
        count = request.get("Count") or 0
        if request.get("Driver") == "cdi":
            requests += [name.partition("=")[2] for name in names if name.startswith("nvidia.com/gpu=")]
        elif request.get("Driver") in ("nvidia", "", None):
            requests += names or (["all"] if count < 0 else map(str, range(count)))
    if settings.get("Runtime") == "nvidia" and not requests:
        requests = [
            name for name in env.get("NVIDIA_VISIBLE_DEVICES", "").split(",") if name not in ("", "void", "none")
        ]
    return tuple(requests)
