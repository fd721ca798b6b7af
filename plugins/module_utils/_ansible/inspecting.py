"""The modules that only read."""

from __future__ import annotations

from typing import Any

from .._engine.views import container_dossier, host_view, volume_dossier
from .module import LabModule, Result

INFO: dict[str, Any] = {"name": {"type": "str"}}


def facts(module: LabModule) -> Result:
    run = module.reading()
    if run.host.gpus.fault:
        run.warn(f"No cards can be listed: {run.host.gpus.fault}")
    return {"changed": False, "ansible_facts": {"gpulab": host_view(run)}}


def container_info(module: LabModule) -> Result:
    run = module.reading()
    records = [
        record for name, record in sorted(run.ledger.containers.items()) if module.params["name"] in (None, name)
    ]
    return {"changed": False, "containers": [container_dossier(run, record) for record in records]}


def volume_info(module: LabModule) -> Result:
    run = module.reading()
    records = [record for name, record in sorted(run.ledger.volumes.items()) if module.params["name"] in (None, name)]
    return {"changed": False, "volumes": [volume_dossier(run, record) for record in records]}
