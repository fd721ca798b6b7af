"""The stand-in NVIDIA driver: compiled once, and installed into a host's root with that host's cards."""

from __future__ import annotations

import json
import platform
import shutil
import uuid
from pathlib import Path
from typing import Any

from .cache import cached
from .shell import RigError, link, run, write
from .standins import fake_gpu
from .topology import Matrix, read_matrix

SOURCES = Path(__file__).with_name("standins")
VERSION = "550.54.15"
LIBRARY_DIRECTORY = f"/usr/lib/{platform.machine()}-linux-gnu"
LIBRARIES = ("libnvidia-ml.so", "libcuda.so")

# The device nodes are unused virtual consoles, tty32 and up: any kernel can open them, each has a number of its own,
# and Docker's default rules deny them. So a card that a container's control group does not allow really fails to open.
DEVICE_MAJOR, FIRST_CARD_MINOR, FIRST_CONTROL_MINOR = 4, 32, 60
CONTROL_DEVICES = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")

NVSWITCH = -1
MOST_NVLINKS_ON_A_CARD = 18
LEVELS = {"X": 0, "PIX": 10, "PXB": 20, "PHB": 30, "NODE": 40, "SYS": 50}
# By a word in the topology file: name, MiB and watts.
MODELS = {"A6000": ("NVIDIA RTX A6000", 49140, 300), "A100": ("NVIDIA A100-SXM4-80GB", 81920, 400)}
DEFAULT_MODEL = ("Tesla V100-SXM2-32GB", 32768, 300)

UNIT = """[Unit]
Description=Device nodes of the stand-in GPUs
DefaultDependencies=no
After=local-fs.target
Before=sysinit.target

[Service]
Type=oneshot
ExecStart=/usr/local/bin/fake-gpu boot
"""


def script(source: str) -> str:
    """The text of a program that runs on a host's own Python."""
    return "#!/usr/bin/python3 -IS\n" + (SOURCES / source).read_text()


def binaries() -> Path:
    """libnvidia-ml.so, libcuda.so (which is empty), nvidia-smi and hook."""
    constants = {
        "DRIVER_VERSION": f'"{VERSION}"',
        "LIBRARY_DIRECTORY": f'"{LIBRARY_DIRECTORY}"',
        "DEVICE_MAJOR": DEVICE_MAJOR,
        "FIRST_CARD_MINOR": FIRST_CARD_MINOR,
        "FIRST_CONTROL_MINOR": FIRST_CONTROL_MINOR,
    }
    gcc = ["gcc", "-std=gnu11", "-O1", "-s", "-Wall", *(f"-D{name}={value}" for name, value in constants.items())]
    recipes = {
        "libnvidia-ml.so": "-shared -fPIC -Wl,-soname,libnvidia-ml.so.1 nvml.c state.c",
        "libcuda.so": "-shared -fPIC -Wl,-soname,libcuda.so.1 -x c /dev/null",
        "nvidia-smi": "-static smi.c nvml.c state.c",
        "hook": "-static hook.c allow.c state.c",
    }

    def build(target: Path) -> None:
        for name, arguments in recipes.items():
            run(*gcc, *arguments.split(), "-o", target / name, cwd=SOURCES)

    return cached("driver", (gcc, recipes, [path.read_text() for path in sorted(SOURCES.glob("*.[ch]"))]), build)


def initial_state(host: str, topology: Path) -> dict[str, Any]:
    matrix = read_matrix(topology)
    if matrix.count > FIRST_CONTROL_MINOR - FIRST_CARD_MINOR:
        raise RigError(
            f"{topology} has {matrix.count} GPUs, and {FIRST_CONTROL_MINOR - FIRST_CARD_MINOR} is the limit."
        )
    text = topology.read_text()
    name, memory_mib, watts = next((model for word, model in MODELS.items() if word in text), DEFAULT_MODEL)
    cards = [
        {
            "uuid": f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, f'gpu{gpu}.{host}.test')}",
            "name": name,
            "minor": gpu,
            "bus": 0x06 + 8 * gpu,
            "numa_node": matrix.numa_nodes[gpu],
            "memory_mib": memory_mib,
            "watts": watts,
            "nvlinks": _nvlinks(matrix, gpu),
            "ancestors": [_ancestor(matrix, gpu, other) for other in range(matrix.count)],
            "processes": [],
            **dict.fromkeys(("utilization", "lost", "unsupported", "mig"), 0),
        }
        for gpu in range(matrix.count)
    ]
    minors = {f"nvidia{gpu}": FIRST_CARD_MINOR + gpu for gpu in range(matrix.count)}
    minors.update({node: FIRST_CONTROL_MINOR + offset for offset, node in enumerate(CONTROL_DEVICES)})
    return {
        "driver": "ok",
        "fail_start": 0,
        "cards": cards,
        "nodes": {f"/dev/{node}": (DEVICE_MAJOR, minor) for node, minor in minors.items()},
        "libraries": [f"{LIBRARY_DIRECTORY}/{library}.{VERSION}" for library in LIBRARIES],
    }


def install(root: Path, host: str, topology: Path) -> None:
    """Give the file system at `root` a driver and cards. A topology with no GPUs gives it neither."""
    state = initial_state(host, topology)
    if not state["cards"]:
        return
    libraries = root / LIBRARY_DIRECTORY.lstrip("/")
    for library in LIBRARIES:
        link(libraries / f"{library}.1", f"{library}.{VERSION}")
        shutil.copy(binaries() / library, libraries / f"{library}.{VERSION}")
    (root / "usr/bin").mkdir(parents=True, exist_ok=True)
    shutil.copy(binaries() / "nvidia-smi", root / "usr/bin/nvidia-smi")
    write(root / "usr/local/bin/fake-gpu", script("fake_gpu.py"), 0o755)
    write(root / "etc/systemd/system/fake-gpu.service", UNIT)
    link(root / "etc/systemd/system/sysinit.target.wants/fake-gpu.service", "../fake-gpu.service")
    directory = root / fake_gpu.DIRECTORY.lstrip("/")
    write(directory / "initial.json", json.dumps(state))
    fake_gpu.save(state, str(directory))


def _nvlinks(matrix: Matrix, gpu: int) -> list[int]:
    """A row that adds up to more links than any card has is counting the same links through a switch."""
    counts = [matrix.nvlinks(gpu, other) for other in range(matrix.count)]
    if sum(counts) > MOST_NVLINKS_ON_A_CARD:
        return [NVSWITCH] * max(counts)
    return [other for other, count in enumerate(counts) for _link in range(count)]


def _ancestor(matrix: Matrix, one: int, other: int) -> int:
    """The matrix hides the PCIe path between NVLink peers, but it is no longer than their paths to any NIC."""
    if not matrix.nvlinks(one, other):
        return LEVELS[matrix.links[one][other]]
    by_node = LEVELS["NODE" if matrix.numa_nodes[one] == matrix.numa_nodes[other] else "SYS"]
    paths = zip(matrix.nic_links[one], matrix.nic_links[other])
    return min([by_node, *(max(LEVELS[first], LEVELS[second]) for first, second in paths)])
