"""A container that someone else made, read for adoption. What is neither carried over nor harmless is an obstacle."""

from __future__ import annotations

from typing import Any

from .._model.host import Transferable
from .docker_documents import parse_container, parse_env
from .docker_engine import Docker

_CARRIED_CONFIG = ("Domainname", "User", "WorkingDir", "Tty", "OpenStdin", "StopSignal", "StopTimeout", "Healthcheck")
_CARRIED_HOST = (
    *("Ulimits", "ExtraHosts", "Dns", "DnsOptions", "DnsSearch", "GroupAdd", "CapDrop", "LogConfig"),
    *("CpusetCpus", "CpusetMems", "CpuShares", "PidsLimit", "MemoryReservation", "Tmpfs"),
)
# Read into options, replaced by our own, or a default of the daemon that the next version gets too.
_HANDLED_HOST = (
    *("Binds", "Mounts", "PortBindings", "PublishAllPorts", "RestartPolicy", "Init", "DeviceRequests", "Devices"),
    *("NanoCpus", "Memory", "MemorySwap", "ShmSize", "ConsoleSize", "MaskedPaths", "ReadonlyPaths", "CgroupnsMode"),
    "ContainerIDFile",
)
_HARMLESS = {
    "NetworkMode": ("default", "bridge"),
    "IpcMode": ("private", "shareable"),
    "Runtime": ("runc", "nvidia"),
    "MemorySwappiness": (-1,),
}


def read_foreign(docker: Docker, docker_id: str) -> Transferable:
    document = docker.document(docker_id) or {}
    config, settings = document["Config"], document["HostConfig"]
    container = parse_container(document)
    image = docker.image(container.image_id)
    inherited = image.env if image else {}
    env = {
        name: value
        for name, value in parse_env(config.get("Env")).items()
        if inherited.get(name) != value and name != "NVIDIA_VISIBLE_DEVICES"
    }
    argv = [*(config.get("Entrypoint") or ()), *(config.get("Cmd") or ())]
    entrypoint = list(config.get("Entrypoint") or ()) if config.get("Cmd") else []
    binds = [mount for mount in document.get("Mounts") or () if mount["Type"] == "bind"]
    options = {
        "image": config["Image"],
        "command": argv[len(entrypoint) :],
        "env": env,
        "volumes": [f"{mount['Source']}:{mount['Destination']}{'' if mount['RW'] else ':ro'}" for mount in binds],
        "ports": [f"{number}:{inside}" for inside, number in container.ports.items()],
        "cpus": container.cpus,
        "memory": f"{container.memory}B" if container.memory else 0,
        "shm_size": f"{settings['ShmSize']}B" if settings.get("ShmSize", 0) > 64 << 20 else 0,
    }
    carried = {key: config[key] for key in _CARRIED_CONFIG if config.get(key)}
    carried["Entrypoint"] = entrypoint
    carried["Labels"] = {
        key: value
        for key, value in (config.get("Labels") or {}).items()
        if not key.startswith(("gpulab.", "com.docker."))
    }
    if not docker_id.startswith(config["Hostname"]):
        carried["Hostname"] = config["Hostname"]
    host = {key: settings[key] for key in _CARRIED_HOST if settings.get(key)}
    return Transferable(options, {"Config": carried, "HostConfig": host}, tuple(_obstacles(document, container.ports)))


def _obstacles(document: dict[str, Any], ports: dict[str, int]) -> list[str]:
    settings = document["HostConfig"]
    found = [
        f"{key}={value}"
        for key, value in settings.items()
        if value and key not in (*_CARRIED_HOST, *_HANDLED_HOST) and value not in _HARMLESS.get(key, ())
    ]
    found += [
        f"the device {device['PathOnHost']}"
        for device in settings.get("Devices") or ()
        if not device["PathOnHost"].startswith("/dev/nvidia")
    ]
    found += [f"the network {name}" for name in document["NetworkSettings"].get("Networks") or () if name != "bridge"]
    for inside, bound in (settings.get("PortBindings") or {}).items():
        if inside not in ports:
            found.append(f"the port {inside}, which has no host port while the container is stopped")
        if len({binding["HostPort"] for binding in bound or ()}) > 1:
            found.append(f"the port {inside} on several host ports")
        addresses = {binding.get("HostIp") or "0.0.0.0" for binding in bound or ()} - {"0.0.0.0", "::"}
        found += [f"the port {inside} bound to {address} alone" for address in sorted(addresses)]
    for mount in document.get("Mounts") or ():
        if mount["Type"] not in ("bind", "volume") and mount["Destination"] not in (settings.get("Tmpfs") or {}):
            found.append(f"the {mount['Type']} mount on {mount['Destination']}")
        elif mount.get("Propagation") not in ("", "rprivate", None):
            found.append(f"the propagation {mount['Propagation']} of {mount['Destination']}")
    found += [
        f"the subpath of the volume on {mount['Target']}"
        for mount in settings.get("Mounts") or ()
        if (mount.get("VolumeOptions") or {}).get("Subpath")
    ]
    return found
