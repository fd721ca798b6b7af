"""A host's sample in Prometheus's text format, for the node exporter's textfile collector."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .._model.times import end_of
from .._plan.fleet_view import STATUSES
from .._system.files import write_atomically

_HELP = {
    "sample_success": "Whether the latest sample could be taken.",
    "sample_timestamp_seconds": "When the latest sample was tried.",
    "driver_up": "0 if an installed driver cannot be read.",
    "disk_used_bytes": "Of the file system under Docker's root.",
    "disk_size_bytes": "Of the file system under Docker's root.",
    "gpu_info": "A card and its holder.",
    "gpu_status": "1 for the card's status.",
    "gpu_utilization_ratio": "The card's load.",
    "gpu_memory_used_bytes": "The card's memory in use.",
    "gpu_memory_size_bytes": "The card's memory.",
    "gpu_power_watts": "What the card draws.",
    "gpu_intruders": "Processes and containers that use the card and do not hold it.",
    "container_gpus": "The cards that the container holds.",
    "container_disk_used_bytes": "Where a quota counts it.",
    "container_expiry_timestamp_seconds": "When the container expires.",
    "container_reclaimed": "1 if its cards were taken back.",
    "volume_used_bytes": "Where a quota counts it.",
    "owner_gpu_hours": "GPU-hours held on this host in the last 30 days.",
}

Sample = tuple[str, Mapping[str, Any], Any]


def write_metrics(path: str, view: Mapping[str, Any] | None, now: float) -> None:
    if path:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, metrics_text(view, now).encode(), 0o644)


def metrics_text(view: Mapping[str, Any] | None, now: float) -> str:
    """`view` has one host, or is None if the sample failed. An unknown value is left out, and never given as 0."""
    samples: list[Sample] = [("sample_success", {}, int(bool(view))), ("sample_timestamp_seconds", {}, round(now))]
    samples += _samples(view) if view else ()
    lines = []
    for metric, text in _HELP.items():
        values = [
            f"gpulab_{name}{_labels(labels)} {value}"
            for name, labels, value in samples
            if name == metric and value is not None
        ]
        lines += [f"# HELP gpulab_{metric} {text}", f"# TYPE gpulab_{metric} gauge", *values] if values else []
    return "\n".join(lines) + "\n"


def _samples(view: Mapping[str, Any]) -> Iterator[Sample]:
    host = view["hosts"][0]
    yield "driver_up", {}, int(not host["error"])
    yield "disk_used_bytes", {}, host["disk_used"]
    yield "disk_size_bytes", {}, host["disk_total"]
    for card in host["gpus"]:
        labels = {"uuid": card["uuid"]}
        yield "gpu_info", {name: card[name] for name in ("uuid", "index", "model", "container", "owner")}, 1
        for status in STATUSES:
            yield "gpu_status", {**labels, "status": status}, int(card["status"] == status)
        yield "gpu_utilization_ratio", labels, None if card["utilization"] is None else card["utilization"] / 100
        yield "gpu_memory_used_bytes", labels, card["memory_used"]
        yield "gpu_memory_size_bytes", labels, card["memory_total"]
        yield "gpu_power_watts", labels, card["power_draw"]
        yield "gpu_intruders", labels, len(card["intruders"])
    for container in host["containers"]:
        labels = {"container": container["name"], "owner": container["owner"]}
        yield "container_gpus", labels, len(container["gpus"])
        yield "container_disk_used_bytes", labels, container["disk_used"]
        yield "container_expiry_timestamp_seconds", labels, container["expires"] and round(end_of(container["expires"]))
        yield "container_reclaimed", labels, int(bool(container["reclaimed"]))
    for volume in host["volumes"]:
        yield "volume_used_bytes", {"volume": volume["name"]}, volume["used"]
    for owner in view["owners"]:
        yield "owner_gpu_hours", {"owner": owner["name"]}, owner["gpu_hours"]


def _labels(labels: Mapping[str, Any]) -> str:
    escapes = {ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n"}
    pairs = [f'{name}="{str(value).translate(escapes)}"' for name, value in labels.items() if value is not None]
    return f"{{{','.join(pairs)}}}" if pairs else ""
