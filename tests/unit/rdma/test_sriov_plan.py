"""What the sriov role accepts."""

from __future__ import annotations

from pathlib import Path

import pytest
import yaml
from ansible_collections.gpulab.core.plugins.module_utils._model.roster import parse_roster
from ansible_collections.gpulab.core.plugins.module_utils._provision import sriov_plan
from ansible_collections.gpulab.core.plugins.module_utils._provision.report import Report

EXAMPLE = Path(__file__).resolve().parents[3] / "examples/rdma"
PF = {"name": "ens1", "vfs": 16, "subnet": "10.1.0.0/24", "addresses": "10.1.0.16-10.1.0.31"}


def problems(pfs, fleet=None, config=None, networks=()) -> str:
    report = Report()
    declared = sriov_plan.parse_pfs(pfs, report)
    sriov_plan.check_fleet("lab1", declared, {"lab1": pfs, **(fleet or {})}, report)
    sriov_plan.check_docker(declared, sriov_plan.docker_subnets(config or {}, None, networks), report)
    return "\n".join(report.problems)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"vfs": 17}, "too few for 17 VFs"),
        ({"vfs": None}, "vfs is missing"),
        ({"subnet": "10.1.0.5/24"}, "no host bits"),
        ({"subnet": "10.2.0.0/24"}, "not host addresses of the subnet"),
        ({"addresses": "10.1.0.31-10.1.0.16"}, "not a rising range"),
        ({"gateway": "10.1.0.20"}, "outside addresses"),
        ({"routes": ["10.0.0.0/12"]}, "there is none"),
        ({"gateway": "10.1.0.1", "routes": ["0.0.0.0/0"]}, "default route stays"),
        ({"gateway": "10.1.0.1", "routes": ["172.16.0.0/12"]}, "overlaps 172.17.0.0/16"),
        ({"vlan": 4095}, "not from 0 to 4094"),
        ({"name": "ens1 up"}, "not the name of a network interface"),
        ({"gatway": "10.1.0.1"}, "Did you mean gateway?"),
    ],
)
def test_a_mistake_is_named(changes, expected):
    assert expected in problems([{**PF, **changes}])


def test_ranges_may_share_a_subnet_but_not_an_address():
    assert problems([PF], {"lab2": [{**PF, "addresses": "10.1.0.32-10.1.0.47"}], "lab3": []}) == ""
    assert "overlap those of ens1 on lab2" in problems([PF], {"lab2": [{**PF, "addresses": "10.1.0.1-10.1.0.16"}]})
    assert "overlap those of ens2 on lab1" in problems([PF, {**PF, "name": "ens2"}])


def test_dockers_networks_and_pools_are_kept_clear():
    network = {"Name": "web", "IPAM": {"Config": [{"Subnet": "fd00::/64"}, {"Subnet": "10.1.0.128/25"}]}}
    assert "the Docker network web" in problems([PF], networks=[network, {"Name": "host", "IPAM": {"Config": None}}])
    assert "default-address-pools has" in problems([PF], config={"default-address-pools": [{"base": "10.0.0.0/8"}]})


def test_a_vf_keeps_its_mac_and_address_when_more_are_made():
    few, many = (sriov_plan.parse_pfs([{**PF, "vfs": count}], Report())[0] for count in (2, 16))
    before, after = few.expand("lab1", "0000:05:00.0", ""), many.expand("lab1", "0000:05:00.0", "")
    assert (before.macs, before.addresses) == (after.macs[:2], ["10.1.0.16", "10.1.0.17"])
    assert len({*after.macs, *many.expand("lab2", "0000:05:00.0", "").macs}) == 32


@pytest.mark.parametrize(
    ("host", "changes", "named"), [("lab1", {"vfs": 2}, "vfs"), ("lab1", {"vlan": 7}, "vlan"), ("renamed", {}, "MACs")]
)
def test_what_would_disturb_a_holder_is_named(host, changes, named):
    before, after = (sriov_plan.parse_pfs([pf], Report())[0] for pf in (PF, {**PF, **changes}))
    expanded = before.expand("lab1", "0000:05:00.0", ""), after.expand(host, "0000:05:00.0", "")
    (change,) = sriov_plan.disruptive_changes(*expanded)
    assert change.startswith(named)


def test_the_example_inventory_is_valid():
    shared = yaml.safe_load((EXAMPLE / "group_vars/gpu_hosts.yml").read_text())
    fleet = {path.stem: yaml.safe_load(path.read_text())["sriov_pfs"] for path in EXAMPLE.glob("host_vars/*.yml")}
    assert problems(fleet["lab1"], fleet) == problems(fleet["lab2"]) == ""
    assert parse_roster(shared["lab_containers"], None).containers[0].options["rdma"] == "auto"
