"""The hooks' view of an mlx5 card, on a sysfs tree laid out as its driver does. No such card was available."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._fabric import (
    homing,
    layout,
    leases,
    runtime,
    sysfs,
    tools,
    verbs,
)
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import LabError
from ansible_collections.gpulab.core.plugins.module_utils._model.host import Card, Gpus
from ansible_collections.gpulab.core.plugins.module_utils._provision import sriov_files, sriov_plan, sriov_setup
from ansible_collections.gpulab.core.plugins.module_utils._provision.report import Report
from ansible_collections.gpulab.core.plugins.module_utils._system import fabric

SWITCH = "pci0000:00/0000:00:02.0/0000:03:00.0"
PF, VFS = "0000:05:00.0", ["0000:05:00.1", "0000:05:00.2"]
DECLARED = {"name": "ens1np0", "vfs": 2, "subnet": "10.1.0.0/24", "addresses": "10.1.0.16-10.1.0.31"}


def put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def link(path: Path, target: Path | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def plug(root: Path, path: str) -> Path:
    device = root / "devices" / path
    put(device / "numa_node", "0")
    link(root / "bus/pci/devices" / device.name, device)
    return device


def located(**changes) -> layout.Layout:
    report = Report()
    (item,) = sriov_plan.parse_pfs([{**DECLARED, **changes}], report)
    return layout.Layout([sriov_setup.locate(item, "lab1", report)])


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch) -> Path:
    """The first VF is mlx5_1 with uverbs7, and the second is mlx5_10 with uverbs3."""
    root = tmp_path / "sys"
    monkeypatch.setattr(sysfs, "ROOT", str(root))
    monkeypatch.setattr(layout, "FABRIC_FILE", str(tmp_path / "fabric.json"))
    monkeypatch.setattr(layout, "GRANTS_FILE", str(tmp_path / "vfs.json"))
    monkeypatch.setattr(leases, "DIRECTORY", str(tmp_path / "leases"))
    functions = zip([PF, *VFS], ["ens1np0", "ens1v0", "dev17"], ["mlx5_0", "mlx5_1", "mlx5_10"], [0, 7, 3])
    for pci_address, interface, name, number in functions:
        device = plug(root, f"{SWITCH}/0000:04:08.0/{pci_address}")
        link(device / "driver", "../../drivers/mlx5_core")
        put(device / "net" / interface / "type", "1")
        link(device / "net" / interface / "device", device)
        link(root / "class/net" / interface, device / "net" / interface)
        put(device / "infiniband" / name / "node_type", "1: CA")
        put(device / f"infiniband_verbs/uverbs{number}/dev", f"231:{192 + number}")
    put(root / "bus/pci/devices" / PF / "sriov_totalvfs", "16")
    for number, pci_address in enumerate(VFS):
        link(root / "bus/pci/devices" / PF / f"virtfn{number}", f"../{pci_address}")
    put(root / "class/misc/rdma_cm/dev", "10:121")
    put(root / "module/ib_core/parameters/netns_mode", "Y")
    put(Path(layout.FABRIC_FILE), json.dumps({"format": 1, "netns_mode": "keep", "pfs": [located().pfs[0]._asdict()]}))
    return root


@pytest.fixture
def commands(monkeypatch, tmp_path) -> list[str]:
    said: list[str] = []
    monkeypatch.setattr(tools, "run", lambda *argv, **settings: said.append(" ".join(argv)))
    monkeypatch.setattr(tools, "_NAMED_NAMESPACES", str(tmp_path / "netns"))
    return said


def prepared(tmp_path: Path, docker_id: str, **process) -> dict:
    config = {"root": {"path": "rootfs"}, "process": process, "linux": {"namespaces": [{"type": "network"}]}}
    put(tmp_path / "config.json", json.dumps({**config, "hooks": {"prestart": [{"path": "/nvidia"}]}}))
    runtime.prepare(["--root", "/run/runc", "create", "--bundle", str(tmp_path), docker_id])
    return json.loads((tmp_path / "config.json").read_text())


def test_in_shared_mode_only_the_vfs_own_node_and_rdma_cm_are_allowed(tmp_path):
    fabric.grant("abc", "alice", VFS[:1])
    config = prepared(tmp_path, "abc")
    rules = config["linux"]["resources"]["devices"]
    assert [(rule["major"], rule["minor"], rule["access"]) for rule in rules] == [(10, 121, "rw"), (231, 199, "rw")]
    assert list(config["hooks"]) == ["prestart", "createRuntime", "poststop"]


def test_the_node_is_found_anew_at_each_start(root):
    vf = layout.read_layout().vfs()[0]
    assert verbs.nodes_of([vf]) == {"rdma_cm": (10, 121), "uverbs7": (231, 199)}
    directory = root / "bus/pci/devices" / VFS[0] / "infiniband_verbs"
    put((directory / "uverbs7").rename(directory / "uverbs40") / "dev", "240:8")
    assert verbs.nodes_of([vf]) == {"rdma_cm": (10, 121), "uverbs40": (240, 8)}


def test_the_rdma_device_gets_the_name_that_nccl_is_told(commands):
    verbs.provide(layout.read_layout().vfs()[1], "rdma0", os.getpid())
    assert commands == ["rdma dev set mlx5_10 name mlx5_vf0000_05_00_2"]
    assert fabric.read_fabric(Gpus()).environment(VFS[1:]) == {
        "NCCL_IB_HCA": "=mlx5_vf0000_05_00_2",
        "NCCL_SOCKET_IFNAME": "=rdma0",
        "GLOO_SOCKET_IFNAME": "rdma0",
    }


def test_in_exclusive_mode_the_rdma_device_moves_too_and_the_vf_is_not_home_without_it(root, commands):
    vf = layout.read_layout().vfs()[0]
    put(root / "module/ib_core/parameters/netns_mode", "N")
    put(root / "class/infiniband" / vf.verbs_name / "node_type", "1: CA")
    verbs.provide(vf, "rdma0", os.getpid())
    assert commands[-1].startswith(f"rdma dev set {vf.verbs_name} netns gpulab-")
    assert homing.is_home(vf)
    (root / "bus/pci/devices" / VFS[0] / "infiniband").rename(root / "moved")
    assert not homing.is_home(vf)


def test_a_grant_goes_by_docker_id_and_takes_the_vf_from_its_last_holder(tmp_path):
    fabric.grant("abc", "alice", VFS)
    fabric.grant("def", "bob", VFS[1:])
    assert [vf.address for vf in layout.granted_to("def")] == ["10.1.0.17"]
    with pytest.raises(LabError, match="holds no VFs"):
        prepared(tmp_path, "abc", env=[f"GPULAB_VFS={VFS[0]}"])


def test_the_wait_for_a_vf_is_bounded_and_a_live_holder_is_named(root):
    vf = layout.read_layout().vfs()[0]
    (root / "bus/pci/devices" / VFS[0] / "net").rename(root / "moved")
    with pytest.raises(LabError, match="did not come to the host"), homing.at_home(vf, patience=0):
        pass
    leases.write(VFS[0], leases.Lease.of("abc", os.getpid()))
    with pytest.raises(LabError, match="is in the Docker container abc"), homing.at_home(vf):
        pass
    assert [(item.interface, item.lent_to) for item in fabric.read_fabric(Gpus()).vfs] == [("", "abc"), ("dev17", "")]


def test_no_node_is_made_through_a_link_in_the_users_tree(tmp_path):
    (tmp_path / "outside").mkdir()
    link(tmp_path / "rootfs/dev/infiniband", tmp_path / "outside")
    with pytest.raises(OSError):
        verbs.make_nodes(str(tmp_path / "rootfs"), {"uverbs0": (231, 192)})
    assert not list((tmp_path / "outside").iterdir())


def test_the_distance_to_each_gpu_is_read_from_the_pci_tree(root):
    places = {
        "PIX": (f"{SWITCH}/0000:04:0c.0/0000:06:00.0", 0),
        "PXB": (f"{SWITCH}/0000:04:10.0/0000:07:00.0/0000:08:00.0/0000:09:00.0", 0),
        "PHB": ("pci0000:00/0000:00:03.0/0000:0a:00.0", 0),
        "NODE": ("pci0000:40/0000:40:01.0/0000:41:00.0", 0),
        "SYS": ("pci0000:80/0000:80:01.0/0000:81:00.0", 1),
    }
    cards = tuple(
        Card(name, 0, "V100", pci_address=plug(root, path).name, numa_node=node)
        for name, (path, node) in places.items()
    )
    assert fabric.read_fabric(Gpus(cards=cards)).pfs[0].links == {name: name for name in places}


@pytest.mark.parametrize(
    ("changes", "refused"),
    [({"vfs": 3}, "vfs"), ({"addresses": "10.1.0.17-10.1.0.31"}, "addresses"), ({"vlan": 7}, "vlan")],
)
def test_a_pf_keeps_its_shape_only_while_a_vf_is_held(changes, refused):
    report = Report()
    sriov_setup.check_holders(located(), located(**changes), report)
    assert report.problems == []
    fabric.grant("abc", "alice", VFS[:1])
    sriov_setup.check_holders(located(), located(**changes), report)
    assert f"ens1np0 cannot change its {refused} while its VFs are held (alice)" in report.problems[0]


def test_the_installed_files_are_enough_to_run_the_hooks(tmp_path):
    for path, text in sriov_files.files("keep").items():
        if path.startswith(runtime.DIRECTORY):
            put(tmp_path / path.lstrip("/"), text.replace(runtime.DIRECTORY, f"{tmp_path}{runtime.DIRECTORY}"))
    done = subprocess.run([sys.executable, "-IS", f"{tmp_path}{runtime.COMMAND}"], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (2, b"Usage: gpulab-rdma create | restore\n")
