"""VFs through rollback, kept versions, adoption, a lost etcd and repairs."""

from __future__ import annotations

import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._engine import going_back
from ansible_collections.gpulab.core.plugins.module_utils._engine.applying import Report
from ansible_collections.gpulab.core.plugins.module_utils._engine.fabric import repair_vfs, settle_grants
from ansible_collections.gpulab.core.plugins.module_utils._fabric import layout
from ansible_collections.gpulab.core.plugins.module_utils._model.entries import ContainerEntry, parse_container
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import LabError
from ansible_collections.gpulab.core.plugins.module_utils._model.host import (
    DockerContainer,
    Engine,
    Findings,
    Gpus,
    Image,
    Transferable,
)
from ansible_collections.gpulab.core.plugins.module_utils._model.records import Intent, Label, Ledger, Version
from ansible_collections.gpulab.core.plugins.module_utils._model.roster import Roster
from ansible_collections.gpulab.core.plugins.module_utils._model.spec import ContainerSpec
from ansible_collections.gpulab.core.plugins.module_utils._plan.planner import plan
from ansible_collections.gpulab.core.plugins.module_utils._plan.reconcile import reconcile
from ansible_collections.gpulab.core.plugins.module_utils._plan.vf_faults import vf_faults
from ansible_collections.gpulab.core.plugins.module_utils._system import fabric
from ansible_collections.gpulab.core.plugins.module_utils._system.docker_config import container_config
from ansible_collections.gpulab.core.plugins.module_utils._system.docker_documents import parse_env
from ansible_collections.gpulab.core.plugins.module_utils._system.logins import Login
from dgx1 import DGX1, Dgx1


@pytest.fixture(autouse=True)
def grants_file(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "GRANTS_FILE", str(tmp_path / "vfs.json"))


def run_on(lab: Dgx1, writes: bool = True, **more) -> SimpleNamespace:
    said: list[str] = []
    parts = {"host": lab.host, "ledger": lab.ledger, "warnings": said, "warn": lambda *texts: said.extend(texts)}
    return SimpleNamespace(writes=writes, repaired=False, **parts, **more)


def granted() -> dict[str, tuple[str, ...]]:
    return {docker_id: tuple(grant.vfs) for docker_id, grant in layout.read_grants().items()}


def running(vfs: int = 2) -> Dgx1:
    lab = Dgx1(vfs_per_pf=1)
    lab.apply({"name": "a", "rdma": vfs})
    for pci_address in lab.vfs("a"):
        lab.change_vf(pci_address, interface="", lent_to="a")
    return lab


def docker_config(version: Version, lab: Dgx1) -> dict:
    label = Label("a", "uid", Intent(version, "started"))
    return container_config(label, Image("sha256:1"), {}, (), Path("/logins"), Gpus(), Engine(), lab.host.fabric)


def test_a_rollback_brings_rdma_back_with_vfs_that_are_free_today(monkeypatch):
    lab = Dgx1(vfs_per_pf=1)
    lab.apply({"name": "a", "rdma": 2})
    first = lab.ledger.containers["a"].version
    lab.apply({"name": "a", "rdma": False}, {"name": "b", "rdma": 2})
    assert lab.vfs("b") == first.vfs
    monkeypatch.setattr(
        going_back, "apply_roster", lambda run, roster: Report(failures=lab.apply_entries(*roster.containers))
    )
    run = run_on(
        lab,
        existing=lab.ledger.containers.get,
        container_of=lambda record: lab.host.containers[record.docker_id],
        store=SimpleNamespace(versions=lambda record: {0: first}),
    )
    assert going_back.roll_back(run, ContainerEntry("a"), None, files=False).failures == []
    assert len(set(lab.vfs("a")) - set(first.vfs)) == 2


def test_a_lost_etcd_gets_the_claims_of_the_current_version_and_not_of_a_kept_one():
    lab = Dgx1(vfs_per_pf=1)
    lab.apply({"name": "a", "rdma": 4, "keep_versions": 1})
    kept = replace(lab.host.containers["a"], id="kept", state="stopped", retired=True)
    fabric.grant("kept", "a", lab.vfs("a"))
    lab.apply({"name": "a", "rdma": 1})
    label = lab.host.containers["a"].label
    current = replace(lab.host.containers["a"], label=replace(label, intent=replace(label.intent, source="kept")))
    lab.host.containers.update(a=current, kept=kept)
    (own,) = lab.vfs("a")

    lab.ledger = reconcile(Ledger(), lab.host)[0]
    settle_grants(run_on(lab))

    record = lab.ledger.containers["a"]
    assert (record.claims, record.docker_ids, granted()) == ({f"vf/{own}"}, ["kept", "a"], {"a": (own,)})


def test_an_adopted_container_gets_vfs_keeps_its_limits_and_is_warned_of_its_old_variables():
    lab = Dgx1()
    lab.host.containers["old"] = DockerContainer("old", "old", "started", image_id="sha256:1")
    limits = [{"Name": "stack", "Soft": 1, "Hard": 1}, {"Name": "memlock", "Soft": 64, "Hard": 64}]
    options = {"image": "os:1", "env": {"NCCL_SOCKET_IFNAME": "eth0", "NCCL_DEBUG": "INFO"}}
    findings = Findings(adoptees={"old": Transferable(options, {"HostConfig": {"Ulimits": limits}}, ())})

    def adopted(**more):
        entry = parse_container({"name": "a", "adopt": "old", "rdma": 1, **more})
        return plan(Roster((entry,)), lab.ledger, lab.host, findings).steps[0]

    (warning,) = adopted().warnings
    assert "a keeps NCCL_SOCKET_IFNAME=eth0 from its adoption, but its VFs need =rdma0" in warning
    step = adopted(env={"NCCL_DEBUG": "INFO"})
    config = docker_config(step.after.version, lab)
    assert (step.warnings, parse_env(config["Env"])["NCCL_SOCKET_IFNAME"]) == ((), "=rdma0")
    assert config["HostConfig"]["Ulimits"] == [limits[0], {"Name": "memlock", "Soft": -1, "Hard": -1}]


def test_a_container_without_vfs_gets_nothing_of_the_fabric():
    config = docker_config(Version(0, ContainerSpec(image="os:1"), "sha256:1"), Dgx1())
    assert list(parse_env(config["Env"])) == ["NVIDIA_VISIBLE_DEVICES"]
    assert not config["HostConfig"].keys() & {"Runtime", "CapAdd", "Ulimits"}


def test_a_lost_grant_is_replaced_once_and_a_stop_takes_it_away():
    lab = running()
    for writes, repaired, grants in ((False, True, 0), (True, True, 1), (True, False, 1)):
        run = run_on(lab, writes)
        settle_grants(run)
        assert (run.repaired, len(granted())) == (repaired, grants)
    lab.apply({"name": "a", "state": "stopped"})
    settle_grants(run_on(lab))
    assert granted() == {}


def test_a_change_that_is_not_settled_keeps_the_grant_of_its_new_version():
    lab = running()
    record = lab.ledger.containers["a"]
    lab.ledger.containers["a"] = replace(record, pending=Intent(replace(record.version, number=1), "started"))
    fabric.grant("new", "a", lab.vfs("a"))
    settle_grants(run_on(lab))
    assert granted() == {"new": lab.vfs("a")}


def test_a_run_restores_only_the_vfs_that_nobody_has_and_goes_on_if_one_stays_away(monkeypatch):
    lab, tried = running(vfs=1), []
    overdue, renamed = (vf.pci_address for vf in lab.host.fabric.vfs[1:3])
    lab.change_vf(overdue, interface="", lent_to="gone")
    lab.change_vf(renamed, interface="dev17", in_order=False)

    def restore(pci_address):
        tried.append(pci_address)
        if pci_address == overdue:
            raise LabError("it is away.")

    monkeypatch.setattr(fabric, "restore", restore)
    repair_vfs(run_on(lab, writes=False))
    assert tried == []
    run = run_on(lab)
    repair_vfs(run)
    assert (tried, run.repaired) == ([overdue, renamed], True)
    assert run.warnings == ["A VF of mlx5_2 could not be restored: it is away."]
    lab.host = run.host
    assert lab.apply({"name": "b", "rdma": 2}) == [] and overdue not in lab.vfs("b")
    assert "can have 0" in lab.apply({"name": "c", "rdma": 1})[0]


def test_grants_that_cannot_be_written_do_not_end_the_run(monkeypatch, tmp_path):
    monkeypatch.setattr(layout, "GRANTS_FILE", str(tmp_path / "missing/vfs.json"))
    run = run_on(running())
    settle_grants(run)
    assert "could not be updated" in run.warnings[0]


def test_nothing_restarts_while_docker_lacks_the_runtime():
    lab = running()
    lab.host = replace(lab.host, has_rdma_runtime=False)
    assert lab.apply({"name": "a"}, {"name": "plain"}) == []
    assert "lacks our runtime" in lab.apply({"name": "a", "restart": True})[0]
    assert lab.apply({"name": "a", "state": "stopped"}) == []


def test_a_container_that_runs_against_its_record_keeps_its_vfs_from_others():
    lab = running(vfs=1)
    lab.ledger.containers["a"] = replace(lab.ledger.containers["a"], state="stopped")
    assert "the Docker container a-0 holds 1" in lab.apply({"name": "b", "rdma": 4})[0]


def faults(lab: Dgx1, declared: int = 1, grants=("a",)) -> list[str]:
    return list(vf_faults(lab.host.fabric, dict.fromkeys(DGX1.nics, declared), lab.host.containers, grants))


@pytest.mark.parametrize(
    ("position", "changes", "fault", "fix"),
    [
        (3, {"interface": ""}, "is in a foreign network namespace", "lsns"),
        (3, {"interface": "", "lent_to": "gone"}, "is not back", "gpulab sample"),
        (3, {"interface": "dev17", "in_order": False}, "is on the host as dev17", "gpulab sample"),
        (0, {"interface": "at-home"}, "a runs without its VF 0000:00:01.0", "restart: true"),
    ],
)
def test_the_doctor_names_the_fix_for_a_vf(position, changes, fault, fix):
    lab = running()
    assert faults(lab) == []
    lab.change_vf(lab.host.fabric.vfs[position].pci_address, **changes)
    (found,) = faults(lab)
    assert fault in found and fix in found


def test_the_doctor_sees_missing_vfs_a_lost_grant_and_a_dead_link():
    lab = running()
    assert "mlx5_0 has 1 of its 2 VFs. See journalctl -u gpulab-sriov" in faults(lab, declared=2)[0]
    assert "a would not get its VFs at its next start. Run gpulab sample" in faults(lab, grants=())[0]
    first, *rest = lab.host.fabric.pfs
    lab.host = replace(lab.host, fabric=replace(lab.host.fabric, pfs=(replace(first, carrier=False), *rest)))
    assert faults(lab) == ["mlx5_0 has no link. Check its cable and switch port, and that it is up."]


def test_the_variables_for_nccl_are_in_the_files_of_an_ssh_login(tmp_path):
    lab, login = running(), Login("uid", tmp_path)
    for pci_address, device in zip(lab.vfs("a"), ("mlx5_1", "mlx5_10")):
        lab.change_vf(pci_address, rdma_device=device)
    login.write((), parse_env(docker_config(lab.ledger.containers["a"].version, lab)["Env"]), 0)
    assert '"NCCL_IB_HCA==mlx5_1,mlx5_10"' in (login.directory / "sshd_config.0").read_text()
    shell = ["sh", "-c", '. "$0"; echo $NCCL_IB_HCA $NCCL_SOCKET_IFNAME', login.directory / "profile"]
    assert subprocess.check_output(shell, text=True) == "=mlx5_1,mlx5_10 =rdma0,rdma1\n"
