"""How Docker is asked for cards: by CDI where that is safe, and otherwise through the legacy hook."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._model.host import Engine, Gpus

# Before this version, a container with CDI devices does not come back after a reboot.
_CDI_FROM = (28, 2)
_CDI_DIRECTORIES = ("/etc/cdi", "/var/run/cdi")
_CDI_KIND = "nvidia.com/gpu"
_SHARED_NODES = ("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools")


def is_installed(engine: Engine) -> bool:
    path = f"{os.environ.get('PATH', '')}:/usr/local/bin:/usr/bin"
    return bool(shutil.which("nvidia-container-runtime-hook", path=path) or _CDI_KIND in _cdi_specs(engine))


def gpu_settings(uuids: Sequence[str], gpus: Gpus, engine: Engine) -> tuple[dict[str, Any], str]:
    """Docker's HostConfig for these cards, and the value of NVIDIA_VISIBLE_DEVICES."""
    if not uuids:
        return {}, "void"
    specs = _cdi_specs(engine)
    if all(uuid in specs for uuid in uuids):
        return {"DeviceRequests": [{"Driver": "cdi", "DeviceIDs": [f"{_CDI_KIND}={uuid}" for uuid in uuids]}]}, "void"
    # The hook grants access behind Docker's back, and systemd or docker update would take it away again.
    # Naming the nodes too makes them part of what is reapplied.
    nodes = [f"/dev/nvidia{card.minor}" for card in gpus.cards if card.uuid in uuids]
    return {
        "DeviceRequests": [{"Driver": "nvidia", "DeviceIDs": list(uuids), "Capabilities": [["gpu"]]}],
        "Devices": [
            {"PathOnHost": node, "PathInContainer": node, "CgroupPermissions": "rw"}
            for node in (*nodes, *_SHARED_NODES)
            if os.path.exists(node)
        ],
    }, ",".join(uuids)


def _cdi_specs(engine: Engine) -> str:
    if engine.version < _CDI_FROM or not engine.has_cdi:
        return ""
    files = [path for directory in _CDI_DIRECTORIES for path in Path(directory).glob("nvidia*")]
    return "".join(path.read_text(errors="replace") for path in files if path.suffix in (".yaml", ".json"))
