"""The cards, as NVML reports them."""

from __future__ import annotations

import re
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._model.host import Card, GpuProcess, Gpus
from .libraries import library

_PATIENCE = 30  # Seconds. Without persistence mode a full server takes a third of that to wake its cards.
_PCI_LEVELS = {0: "PIX", 10: "PIX", 20: "PXB", 30: "PHB", 40: "NODE", 50: "SYS"}
_SWITCH = "switch"


def read_gpus(patience: float = _PATIENCE) -> Gpus:
    """Reads in a thread, because a call into a wedged driver never returns."""
    reader = _Reader(library("pynvml"))
    results: list[Gpus] = []

    def read() -> None:
        try:
            results.append(reader.read())
        except Exception as error:  # Such as a pynvml that does not fit the driver. That is no reason to reboot.
            results.append(Gpus(fault=f"the cards cannot be read ({error!r}). See whether nvidia-smi works."))

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    thread.join(patience)
    if results:
        return results[0]
    return Gpus(fault=f"the NVIDIA driver did not answer in {patience:g} seconds. See dmesg; it may need a reboot.")


class _Reader:
    def __init__(self, nvml: Any) -> None:
        self.nvml = nvml

    def read(self) -> Gpus:
        nvml = self.nvml
        try:
            nvml.nvmlInit()
            version, count = nvml.nvmlSystemGetDriverVersion(), nvml.nvmlDeviceGetCount()
        except nvml.NVMLError as error:
            return Gpus(fault=self._driver_fault(error))
        handles, cards = [], []
        for index in range(count):
            handle = self._ask(nvml.nvmlDeviceGetHandleByIndex, index)
            uuid = handle and self._ask(nvml.nvmlDeviceGetUUID, handle)
            if uuid:
                handles.append(handle)
                cards.append(self._card(handle, uuid, index))
        linked = self._with_links(cards, handles)
        self._ask(nvml.nvmlShutdown)
        return Gpus(version, linked, unreadable=count - len(cards))

    def _driver_fault(self, error: Any) -> str:
        nvml = self.nvml
        if error.value == nvml.NVML_ERROR_LIBRARY_NOT_FOUND:
            return ""
        if error.value == nvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH:
            return "the NVIDIA driver and its library differ (version mismatch), as after an upgrade. Reboot the host."
        if error.value == nvml.NVML_ERROR_DRIVER_NOT_LOADED:
            return "the NVIDIA driver is installed but not loaded. Run modprobe nvidia, or reinstall the driver."
        return f"the NVIDIA driver cannot be read ({error}). See what nvidia-smi and dmesg say."

    def _ask(self, call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except self.nvml.NVMLError:
            return None

    def _card(self, handle: Any, uuid: str, index: int) -> Card:
        nvml, fault, memory = self.nvml, "", None
        try:
            memory = nvml.nvmlDeviceGetMemoryInfo(handle)
        except nvml.NVMLError as error:
            faults = {nvml.NVML_ERROR_GPU_IS_LOST: "is lost", nvml.NVML_ERROR_RESET_REQUIRED: "needs a reset"}
            fault = faults.get(error.value, "")
        rates = self._ask(nvml.nvmlDeviceGetUtilizationRates, handle)
        pci = self._ask(nvml.nvmlDeviceGetPciInfo, handle)
        mig = self._ask(nvml.nvmlDeviceGetMigMode, handle)
        draw = self._ask(nvml.nvmlDeviceGetPowerUsage, handle)
        limit = self._ask(nvml.nvmlDeviceGetEnforcedPowerLimit, handle)
        nodes = self._ask(nvml.nvmlDeviceGetMemoryAffinity, handle, 1, nvml.NVML_AFFINITY_SCOPE_NODE)
        return Card(
            uuid=uuid,
            index=index,
            model=self._ask(nvml.nvmlDeviceGetName, handle) or "unknown",
            fault=fault,
            mig=bool(mig and mig[0]),
            minor=self._ask(nvml.nvmlDeviceGetMinorNumber, handle),
            pci_address=_pci_address(pci) if pci else None,
            numa_node=(nodes[0] & -nodes[0]).bit_length() - 1 if nodes and nodes[0] else None,
            memory_total=memory.total if memory else None,
            memory_used=memory.used if memory else None,
            utilization=rates.gpu if rates else None,
            power_draw=None if draw is None else draw / 1000,
            power_limit=None if limit is None else limit / 1000,
            processes=self._processes(handle),
        )

    def _processes(self, handle: Any) -> tuple[GpuProcess, ...] | None:
        computing = self._ask(self.nvml.nvmlDeviceGetComputeRunningProcesses, handle)
        if computing is None:
            return None
        drawing = map(_process, self._ask(self.nvml.nvmlDeviceGetGraphicsRunningProcesses, handle) or ())
        # The host's own display server opens every card, and does not keep anyone from using them.
        processes = [*map(_process, computing), *(process for process in drawing if process.docker_id)]
        return tuple({process.pid: process for process in processes}.values())

    def _with_links(self, cards: list[Card], handles: list[Any]) -> tuple[Card, ...]:
        peers = [self._nvlink_peers(handle) for handle in handles]
        links: list[dict[str, str]] = [{} for card in cards]
        for a, first in enumerate(cards):
            for b, second in enumerate(cards[:a]):
                lanes = peers[a][second.pci_address] or min(peers[a][_SWITCH], peers[b][_SWITCH])
                level = (
                    None if lanes else self._ask(self.nvml.nvmlDeviceGetTopologyCommonAncestor, handles[a], handles[b])
                )
                link = f"NV{lanes}" if lanes else _PCI_LEVELS.get(50 if level is None else level, "SYS")
                links[a][second.uuid] = links[b][first.uuid] = link
        return tuple(replace(card, links=links[position]) for position, card in enumerate(cards))

    def _nvlink_peers(self, handle: Any) -> Counter[str | None]:
        """How many live NVLinks lead to each PCI address, and to NVSwitches."""
        nvml = self.nvml
        peers: Counter[str | None] = Counter()
        for link in range(nvml.NVML_NVLINK_MAX_LINKS):
            if not self._ask(nvml.nvmlDeviceGetNvLinkState, handle, link):
                continue
            if self._ask(nvml.nvmlDeviceGetNvLinkRemoteDeviceType, handle, link) == nvml.NVML_NVLINK_DEVICE_TYPE_SWITCH:
                peers[_SWITCH] += 1
            elif remote := self._ask(nvml.nvmlDeviceGetNvLinkRemotePciInfo, handle, link):
                peers[_pci_address(remote)] += 1
        return peers


def _pci_address(info: Any) -> str:
    return f"{info.domain:04x}:{info.bus:02x}:{info.device:02x}.0"


def _process(info: Any) -> GpuProcess:
    try:
        name = Path(f"/proc/{info.pid}/comm").read_text(errors="replace").strip()
        container = re.search(r"[0-9a-f]{64}", Path(f"/proc/{info.pid}/cgroup").read_text(errors="replace"))
    except OSError:
        name, container = "", None
    return GpuProcess(info.pid, name, info.usedGpuMemory, container[0] if container else "")
