"""The sandbox's own promises, and the stand-in library as the real pynvml sees it."""

from __future__ import annotations

import json

import pytest

from tests.rig.packages import wheels
from tests.rig.topology import DEFAULT_TOPOLOGY, read_matrix
from tests.sandbox.layout import DOWNLOADS_URL

SURVEY = """
import collections, json, pynvml as nv
try:
    nv.nvmlInit()
    cards = [nv.nvmlDeviceGetHandleByIndex(index) for index in range(nv.nvmlDeviceGetCount())]
except nv.NVMLError as error:
    raise SystemExit(type(error).__name__)
index_of = {nv.nvmlDeviceGetPciInfo(card).busId: index for index, card in enumerate(cards)}

def peers(card):
    for link in range(nv.NVML_NVLINK_MAX_LINKS):
        try:
            kind = nv.nvmlDeviceGetNvLinkRemoteDeviceType(card, link)
        except nv.NVMLError_InvalidArgument:
            return
        remote = nv.nvmlDeviceGetNvLinkRemotePciInfo(card, link).busId
        yield "switch" if kind == nv.NVML_NVLINK_DEVICE_TYPE_SWITCH else index_of[remote]

print(json.dumps([{
    "uuid": nv.nvmlDeviceGetUUID(card),
    "numa": nv.nvmlDeviceGetNumaNodeId(card),
    "pids": [process.pid for process in nv.nvmlDeviceGetComputeRunningProcesses(card)],
    "peers": collections.Counter(peers(card)),
} for card in cards]))
"""


@pytest.fixture(scope="module", autouse=True)
def second_host(rig):
    rig.control("up", "--bare", "--hosts", "2", "--topology", str(DEFAULT_TOPOLOGY))
    wheel = next(wheels("bookworm").glob("nvidia_ml_py-*.whl")).name
    for host in rig.hosts:
        rig.run(f"curl -fsSo /root/pynvml.zip {DOWNLOADS_URL}/wheels/{wheel}", host)


@pytest.fixture(autouse=True)
def healthy_cards(rig):
    yield
    rig.run("fake-gpu reset")


def survey(rig, host="lab1"):
    done = rig.run("PYTHONPATH=/root/pynvml.zip python3 -", host, stdin=SURVEY, check=False)
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr.strip()


def test_adding_a_host_keeps_the_first_and_the_users_variables(rig):
    assert rig.hosts == ["lab1", "lab2"]
    assert rig.out("cat /root/greeting") == "hello"
    assert (rig.dir / "group_vars/gpu_hosts.yml").exists()


def test_exec_passes_stdin_and_exit_status(rig):
    done = rig.run("hostname; cat; exit 7", "lab2", stdin="typed", check=False)
    assert (done.stdout, done.returncode) == ("lab2\ntyped", 7)


def test_hosts_reach_each_other(rig):
    assert rig.out("head -c 7 </dev/tcp/lab2/22") == "SSH-2.0"


def test_pynvml_sees_each_hosts_matrix(rig):
    switched, meshed, matrix = survey(rig), survey(rig, "lab2"), read_matrix(DEFAULT_TOPOLOGY)
    assert [card["peers"] for card in switched] == [{"switch": 12}] * 8
    assert [card["numa"] for card in switched] == [3, 3, 1, 1, 7, 7, 5, 5]
    for one, card in enumerate(meshed):
        assert card["peers"] == {
            str(other): matrix.nvlinks(one, other) for other in range(8) if matrix.nvlinks(one, other)
        }
    assert len({card["uuid"] for card in switched + meshed}) == 16


def test_a_process_follows_its_card_when_indices_change(rig):
    first = survey(rig)[0]["uuid"]
    rig.run("fake-gpu process 0 4242 && fake-gpu reverse")
    last = survey(rig)[-1]
    assert (last["uuid"], last["pids"]) == (first, [4242])


@pytest.mark.parametrize(
    ("fault", "error"),
    [("lose 3", "GpuIsLost"), ("driver mismatch", "LibRmVersionMismatch"), ("driver absent", "DriverNotLoaded")],
)
def test_faults_reach_pynvml(rig, fault, error):
    rig.run(f"fake-gpu {fault}")
    assert survey(rig) == f"NVMLError_{error}"


def test_a_restarted_host_has_its_disk_and_device_nodes_and_nothing_else(rig):
    rig.run("touch /root/kept /var/kept /run/lost", "lab2")
    rig.control("stop", "lab2")
    assert "lab2 is stopped" in rig.run("true", "lab2", check=False).stderr
    rig.control("start", "lab2")
    assert rig.out("ls /root/kept /var/kept /run/lost", "lab2", check=False).split() == ["/root/kept", "/var/kept"]
    assert rig.out("true </dev/nvidia7 && true </dev/nvidiactl && echo opened", "lab2") == "opened"
