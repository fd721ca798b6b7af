"""How a container differs from its record. The next run that names the container puts each of these right."""

from __future__ import annotations

from .._model.host import Findings, Host
from .._model.records import ContainerRecord
from .._model.sizes import show_limit


def drift_of(record: ContainerRecord, host: Host, findings: Findings) -> list[str]:
    container = host.containers.get(record.docker_id)
    if not container:
        return ["its Docker container is gone"]
    spec, engine = record.spec, host.engine
    usage = findings.disks.get(record.name)
    drift = []
    if container.state != record.state:
        drift.append(f"it is {container.state} in Docker")
    elif container.unsaved:
        drift.append("Docker has not saved that it is stopped")
    if container.name != record.docker_name:
        drift.append(f"it is named {container.name} in Docker")
    if container.retired:
        drift.append("it has no restart policy")
    # Docker cannot take a limit away again, so the whole host stands for none.
    if (container.cpus or engine.cpus) != (spec.cpus or engine.cpus):
        drift.append(f"cpus is {container.cpus:g} in Docker")
    if (container.memory or engine.memory) != (spec.memory or engine.memory):
        drift.append(f"memory is {show_limit(container.memory)} in Docker")
    if usage and not usage.is_limited_to(spec.disk_size):
        drift.append(f"its disk limit is {show_limit(usage.limit)}")
    if record.name in findings.stale_logins:
        drift.append("its login files differ")
    return drift
