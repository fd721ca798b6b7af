"""Reads the matrix that `nvidia-smi topo -m` prints."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from .shell import RigError

TOPOLOGIES = Path(__file__).with_name("topologies")
DEFAULT_TOPOLOGY = TOPOLOGIES / "dgx1-v100.txt"

_GPU = re.compile(r"GPU\d+")
_LINK = re.compile(r"X|NV\d+|PIX|PXB|PHB|NODE|SYS|SOC")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class Matrix:
    """Everything is indexed by GPU number. A link is X, NV<count>, PIX, PXB, PHB, NODE or SYS."""

    links: tuple[tuple[str, ...], ...]
    nics: tuple[str, ...]
    nic_links: tuple[tuple[str, ...], ...]
    numa_nodes: tuple[int, ...]

    @property
    def count(self) -> int:
        return len(self.links)

    def nvlinks(self, one: int, other: int) -> int:
        link = self.links[one][other]
        return int(link[2:]) if link.startswith("NV") else 0


def read_matrix(path: Path | str) -> Matrix:
    """Without a NUMA column, GPUs with the same CPU affinity share a node. A file of comments alone has no GPUs."""
    lines = [_COLOUR.sub("", line).split() for line in Path(path).read_text().splitlines()]
    lines = [words for words in lines if words and not words[0].startswith("#")]
    rows = [words[1:] for words in lines if _GPU.fullmatch(words[0]) and words[1:] and _LINK.fullmatch(words[1])]
    if not lines:
        return Matrix((), (), (), ())
    header = next((words for words in lines if words[0] == "GPU0"), [])
    columns = header[: header.index("CPU")] if "CPU" in header else header
    count = sum(1 for name in columns if _GPU.fullmatch(name))
    cells = [tuple("SYS" if cell == "SOC" else cell for cell in row[: len(columns)]) for row in rows]
    complete = all(len(row) == len(columns) and all(map(_LINK.fullmatch, row)) for row in cells)
    if not rows or len(rows) != count or not complete:
        raise RigError(
            f"{path} is not the output of `nvidia-smi topo -m`: it needs a header and a full row for each GPU."
        )

    affinities = [row[len(columns) :] or [""] for row in rows]
    cpu_sets = list(dict.fromkeys(affinity[0] for affinity in affinities))
    return Matrix(
        links=tuple(row[:count] for row in cells),
        nics=tuple(columns[count:]),
        nic_links=tuple(row[count:] for row in cells),
        numa_nodes=tuple(
            int(rest[0]) if rest and rest[0].isdigit() else cpu_sets.index(cpus) for cpus, *rest in affinities
        ),
    )
