"""The reader of `nvidia-smi topo -m` output, and the cards that the stand-in driver makes of it."""

from __future__ import annotations

import pytest

from tests.rig.driver import LEVELS, initial_state
from tests.rig.shell import RigError
from tests.rig.topology import TOPOLOGIES, read_matrix


def test_numa_nodes_come_from_cpu_affinity_when_there_is_no_column():
    matrix = read_matrix(TOPOLOGIES / "dgx1-v100.txt")
    assert matrix.numa_nodes == (0, 0, 0, 0, 1, 1, 1, 1)
    assert matrix.nics == ("mlx5_0", "mlx5_2", "mlx5_1", "mlx5_3")
    assert (matrix.nvlinks(0, 3), matrix.nvlinks(0, 5)) == (2, 0)


def test_output_as_a_terminal_shows_it(tmp_path):
    pasted = tmp_path / "topology"
    pasted.write_text(
        "\t\x1b[4mGPU0\tGPU1\tNIC0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1b[0m\n"
        "GPU0\t X \tSOC\tPIX\t0-7\t0\t\tN/A\n"
        "GPU1\tSOC\t X \tSYS\t8-15\t1\t\tN/A\n"
        "NIC0\tPIX\tSYS\t X \n\nLegend:\n\n  X    = Self\n  NV#  = Connection traversing a bonded set of # NVLinks\n"
    )
    matrix = read_matrix(pasted)
    assert (matrix.links, matrix.numa_nodes) == ((("X", "SYS"), ("SYS", "X")), (0, 1))


@pytest.mark.parametrize("text", ["hello\n", "GPU0 GPU1\nGPU0 X PIX\n", "GPU0 GPU1\nGPU0 X PIX\nGPU1 PIX\n"])
def test_an_incomplete_matrix_is_refused(tmp_path, text):
    (tmp_path / "topology").write_text(text)
    with pytest.raises(RigError, match="nvidia-smi topo -m"):
        read_matrix(tmp_path / "topology")


def test_a_bridged_pair_and_a_lone_card():
    cards = initial_state("lab1", TOPOLOGIES / "a6000-3x-one-bridge.txt")["cards"]
    assert [card["nvlinks"] for card in cards] == [[1] * 4, [0] * 4, []]
    assert cards[0]["ancestors"] == [LEVELS["X"], LEVELS["NODE"], LEVELS["NODE"]]
    assert cards[0]["name"] == "NVIDIA RTX A6000"
