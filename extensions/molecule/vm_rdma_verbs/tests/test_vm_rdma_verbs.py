"""VFs with soft-RoCE, on a Docker that sets up eth0 after our hook has run."""

from __future__ import annotations

import subprocess
from pathlib import Path

import pytest
from shared.rig import Rig
from shared.vm_fabric import FabricTests
from shared.vm_fabric_lab import Lab

LIBRARIES = "/guest/lib/x86_64-linux-gnu"
GUEST_PROGRAM = f"{LIBRARIES}/ld-linux-x86-64.so.2 --library-path {LIBRARIES}:{LIBRARIES}/libibverbs /guest/bin"


@pytest.fixture(scope="module")
def lab(rig: Rig) -> Lab:
    return Lab(rig)


def pingpong(vf: dict[str, str]) -> str:
    """With the GID of the VF's IPv4 address."""
    gids = f"/sys/class/infiniband/{vf['rdma_device']}/ports/1/gids"
    index = f"$(cd {gids} && grep -ls ^0000:0000:0000:0000:0000:ffff: [0-9] | head -n 1)"
    return f"timeout 600 {GUEST_PROGRAM}/ibv_rc_pingpong --events --iters 20 -d {vf['rdma_device']} -g {index}"


def test_a_container_can_open_the_nodes_of_its_own_vfs_only_also_after_a_reload(lab: Lab) -> None:
    """A live change and a reload make systemd write the device rules anew."""
    assert not lab.change("alice", memory="512M")["restarted"]
    lab.rig.run("systemctl daemon-reload")
    script = """
        echo $NCCL_IB_HCA
        cd /dev/infiniband
        for node in *; do : <>$node; cat /sys/class/infiniband_verbs/$node/ibdev 2>/dev/null || echo $node; done
    """
    for name in ("alice", "bob"):
        devices = [vf["rdma_device"] for vf in lab.containers[name]["vfs"]]
        variable, *nodes = lab.rig.out(lab.inside(name, script)).split()
        assert variable == f"={','.join(devices)}"
        assert sorted(nodes) == sorted(["rdma_cm", *devices])


@pytest.mark.parametrize("position", [0, 1])
def test_ibv_rc_pingpong_passes_between_two_containers(lab: Lab, position: int) -> None:
    """alice's first VF is on the PF of bob's, and her second is on the other."""
    server, client = lab.containers["bob"]["vfs"][0], lab.containers["alice"]["vfs"][position]
    listens = f"until grep -qs ':{18515:X} .* 0A ' /proc/{lab.inspect('bob')['State']['Pid']}/net/tcp*"
    said = lab.rig.out(
        f"{lab.inside('bob', pingpong(server))} & "
        f"{listens}; do kill -0 $! || exit 1; sleep 0.5; done; "
        f"{lab.inside('alice', pingpong(client) + ' ' + server['address'])} && wait $!"
    )
    assert said.count("20 iters in") == 2
    assert all(f"GID ::ffff:{vf['address']}" in said for vf in (server, client))


class TestFabric(FabricTests):
    docker_version = "28."
    rounds = 6


def test_an_ssh_login_has_the_settings_for_nccl(lab: Lab, tmp_path: Path) -> None:
    lab.rig.run("load-test-images debian")
    lab.call("gpu_roster", undeclared="remove")
    key, known_hosts = tmp_path / "key", tmp_path / "known_hosts"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    made = lab.change("login", image="gpulab-test/debian", rdma=2, ssh_keys=[key.with_suffix(".pub").read_text()])
    options = (
        "BatchMode=yes",
        "IdentitiesOnly=yes",
        "StrictHostKeyChecking=accept-new",
        f"UserKnownHostsFile={known_hosts}",
    )
    ssh = ["ssh", "-n", "-F", "/dev/null", "-i", str(key), *(f"-o{option}" for option in options)]
    ssh += ["-p", str(made["ports"]["22/tcp"]), f"root@{lab.rig.addresses['lab1']}"]
    said = subprocess.check_output([*ssh, "echo $NCCL_IB_HCA $NCCL_SOCKET_IFNAME"], text=True)
    assert said.split() == [f"={','.join(vf['rdma_device'] for vf in made['vfs'])}", "=rdma0,rdma1"]
