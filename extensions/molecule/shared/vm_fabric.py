"""The tests that vm_rdma and vm_rdma_verbs share. They run in order, on the lab that `site` made.

alice has one GPU, which is as near to one PF as to the other. bob begins with none.
"""

from __future__ import annotations

import json
import re

from .vm_fabric_lab import API, Lab

FABRIC_FILE = "/etc/gpulab/fabric.json"
PINGS, PING_BYTES = 10, 1800  # Too large for a standard frame.
GRANTS_FILE = "/var/lib/gpulab/vfs.json"
# The first container is killed as soon as it runs, so its start must succeed. The second is killed while the hook is at
# work on its VF, a little later in each round. Neither waits for the VF to come home from the one before.
TWO_ROUNDS = f"""
set -e
create() {{
    made=$({API}/containers/create -H 'Content-Type: application/json' -d @/run/churn.json)
    id=${{made:7:64}}
    sed "s/$model/$id/" /run/grants.json >{GRANTS_FILE}
}}
create
{API}/containers/$id/start -X POST
{API}/containers/$id?force=1 -X DELETE

create
{API}/containers/$id/start -X POST &
lent="$id., .pid.: ([0-9]+)"
until [[ $(cat /run/gpulab-rdma/$vf.json 2>/dev/null) =~ $lent ]]; do kill -0 $!; sleep 0.05; done
sleep $delay
kill -9 ${{BASH_REMATCH[1]}}
wait
{API}/containers/$id?force=1 -X DELETE
"""


class FabricTests:
    docker_version: str
    rounds: int

    def test_the_role_made_the_vfs_and_the_facts_show_their_holders(self, lab: Lab) -> None:
        assert json.loads(lab.rig.out(f"{API}/version"))["Version"].startswith(self.docker_version)
        facts = lab.facts()
        assert [(vf["pf"], vf["address"], vf["container"]) for vf in facts["vfs"]] == [
            ("eth1", "10.71.0.16", "alice"),
            ("eth1", "10.71.0.17", "bob"),
            ("eth1", "10.71.0.18", None),
            ("eth2", "10.71.0.32", "alice"),
            ("eth2", "10.71.0.33", None),
            ("eth2", "10.71.0.34", None),
        ]
        assert [(pf["name"], pf["vfs"], pf["free_vfs"]) for pf in facts["pfs"]] == [("eth1", 3, 1), ("eth2", 3, 2)]
        assert all(pf["links"].keys() == {gpu["uuid"] for gpu in facts["gpus"]} for pf in facts["pfs"])
        lab.wait_until_only_away("alice", "bob")

    def test_a_second_run_of_the_role_changes_nothing(self, lab: Lab) -> None:
        assert lab.call("provision_sriov", host="lab1", pfs=lab.variables["sriov_pfs"])["changes"] == []

    def test_the_role_refuses_a_new_count_for_held_vfs_and_a_card_without_sriov(self, lab: Lab) -> None:
        first, second = lab.variables["sriov_pfs"]
        recount = lab.rig.module("provision_sriov", {"host": "lab1", "pfs": [{**first, "vfs": 4}, second]})
        assert "eth1 cannot change its vfs while its VFs are held (alice, bob)" in recount["msg"]
        plain = lab.rig.module("provision_sriov", {"host": "lab1", "pfs": [{**first, "name": "eth0"}]})
        assert "eth0, which has no SR-IOV on lab1. These have SR-IOV: eth1, eth2" in plain["msg"]
        assert lab.rig.out("cat /sys/class/net/eth1/device/sriov_numvfs") == "3"

    def test_the_first_command_sees_its_vfs_after_create(self, lab: Lab) -> None:
        lab.assert_was_ready("alice")
        lab.assert_was_ready("bob")

    def test_the_first_command_sees_its_vfs_after_docker_restart(self, lab: Lab) -> None:
        lab.rig.run(lab.api("alice", "restart"))
        lab.assert_was_ready("alice")

    def test_the_first_command_sees_its_vfs_after_a_crash_even_if_the_old_namespace_lingers(self, lab: Lab) -> None:
        pid = lab.inspect("alice")["State"]["Pid"]
        lab.rig.run(f"systemd-run --unit=lingerer -pType=exec -pNetworkNamespacePath=/proc/{pid}/ns/net sleep infinity")
        lab.rig.run(f"kill -9 {pid}")
        lab.rig.wait_for(lambda: lab.inspect("alice")["State"]["Pid"] not in (0, pid), "the restart policy")
        lab.assert_was_ready("alice")
        lab.rig.run("systemctl stop lingerer")

    def test_vfs_follow_a_gpu_change_and_the_one_that_is_kept_keeps_its_address(self, lab: Lab) -> None:
        (before,) = lab.containers["bob"]["vfs"]
        kept, added = lab.change("bob", gpus=1)["vfs"]
        assert (kept, added["pf"]) == (before, "eth2")
        lab.assert_was_ready("bob")

    def test_the_container_may_lock_memory_but_not_change_its_network(self, lab: Lab) -> None:
        script = "ulimit -l; grep CapEff /proc/1/status | cut -f2; echo $NCCL_SOCKET_IFNAME"
        memlock, capabilities, interfaces = lab.rig.out(lab.inside("alice", script)).split()
        net_admin, ipc_lock = 1 << 12, 1 << 14
        assert int(capabilities, 16) & (net_admin | ipc_lock) == ipc_lock
        assert (memlock, interfaces) == ("unlimited", "=rdma0,rdma1")

    def test_a_saved_image_has_none_of_the_fabrics_variables(self, lab: Lab) -> None:
        lab.call("gpu_image", container="bob", name="saved:1")
        assert "NCCL_SOCKET_IFNAME==rdma0,rdma1" in lab.inspect("bob")["Config"]["Env"]
        assert not re.search("NCCL|GLOO|rdma", lab.rig.out(f"{API}/images/saved:1/json"))

    def test_traffic_uses_the_vf_of_its_source_address(self, lab: Lab) -> None:
        pids = [lab.inspect(name)["State"]["Pid"] for name in ("alice", "bob")]
        paths = [f"/proc/{pid}/root/sys/class/net/rdma{n}/statistics/tx_bytes" for pid in pids for n in (0, 1)]
        counters = f"echo $(cat {' '.join(paths)})"
        for source, target in ((0, 0), (1, 1), (1, 0)):
            own, peer = lab.containers["alice"]["vfs"][source], lab.containers["bob"]["vfs"][target]
            ping = f"ping -q -A -c {PINGS} -W 60 -s {PING_BYTES} -I {own['address']} {peer['address']} >&2"
            lines = lab.rig.out(f"{counters} && {lab.inside('alice', ping)} && {counters}").splitlines()
            sent = [int(after) - int(before) for before, after in zip(*map(str.split, lines))]
            used = [position for position, count in enumerate(sent) if count > PINGS * PING_BYTES / 2]
            assert used == [source, 2 + target], sent

    def test_when_vfs_run_out_the_request_is_refused_and_claims_nothing(self, lab: Lab) -> None:
        before = lab.claims()
        result = lab.rig.module(
            "gpu_container", {"name": "carol", "image": "gpulab-test/busybox", "gpus": 2, "rdma": 3}
        )
        assert "carol needs 3 VFs, and can have 2 of the 6 on lab1 (alice holds 2, bob holds 2)" in result["msg"]
        assert lab.claims() == before
        assert sorted(claim.partition("/")[0] for claim in before) == ["gpu"] * 2 + ["port"] * 2 + ["vf"] * 4

    def test_claims_are_rebuilt_from_the_labels(self, lab: Lab) -> None:
        before = lab.claims()
        lab.rig.run("gpulab-etcdctl del --prefix /gpulab/v1/")
        vfs = lab.containers["alice"]["vfs"]
        after = lab.change("alice")
        assert (after["vfs"], after["restarted"], lab.claims()) == (vfs, False, before)

    def test_the_runtime_gives_no_vf_to_a_container_that_holds_none(self, lab: Lab) -> None:
        done = lab.rig.run("docker run --rm --runtime gpulab-rdma gpulab-test/busybox true", check=False)
        assert done.returncode
        assert "this container holds no VFs" in done.stderr

    def test_a_failed_attach_undoes_itself_and_says_why(self, lab: Lab) -> None:
        lab.rig.run(f'{lab.api("bob", "stop")} && sed -i.good \'s/"10.71.0.1"/"10.99.0.1"/\' {FABRIC_FILE}')
        done = lab.rig.run(lab.api("bob", "start"), check=False)
        lab.rig.run(f"mv {FABRIC_FILE}.good {FABRIC_FILE}")
        assert done.returncode
        assert "route add default via 10.99.0.1 dev rdma0" in done.stdout
        lab.wait_until_only_away("alice")
        lab.rig.run(lab.api("bob", "start"))

    def test_the_first_command_sees_its_vfs_after_a_reboot_without_etcd(self, lab: Lab) -> None:
        lab.rig.run("systemctl disable --no-reload gpulab-etcd")
        lab.rig.control("reboot", "lab1")
        lab.assert_was_ready("alice")
        lab.assert_was_ready("bob")
        assert lab.rig.out("pgrep -cx etcd", check=False) == "0"
        lab.rig.run("systemctl enable --no-reload --now gpulab-etcd")

    def test_no_vf_is_lost_to_rounds_of_create_and_kill(self, lab: Lab) -> None:
        """The containers are made by Docker's API as the module makes them, since the module would wait for each."""
        (vf,) = lab.change("churn", image="gpulab-test/busybox", rdma=1)["vfs"]
        model = lab.inspect("churn")
        settings = {**model["HostConfig"], "RestartPolicy": {"Name": "no"}}
        body = json.dumps({**model["Config"], "Labels": {}, "HostConfig": settings})
        lab.rig.run(
            f"cat >/run/churn.json && cp {GRANTS_FILE} /run/grants.json && {lab.api('churn', 'kill')}", stdin=body
        )
        for number in range(1, self.rounds, 2):
            lab.rig.run(f"model={model['Id']} vf={vf['pci_address']} delay={0.4 * number / self.rounds}; {TWO_ROUNDS}")
        lab.wait_until_only_away("alice", "bob")

    def test_no_vf_is_lost_to_a_killed_dockerd(self, lab: Lab) -> None:
        main_pid = "systemctl show --value -p MainPID docker"
        killed = lab.rig.out(f"pid=$({main_pid}); kill -9 $pid; echo $pid")
        lab.rig.wait_for(lambda: lab.rig.out(main_pid) not in ("0", killed), "a new dockerd")
        lab.rig.wait_for(lambda: lab.rig.out("systemctl is-active docker", check=False) == "active", "Docker")

        lab.call("gpu_roster", undeclared="remove")

        lab.wait_until_only_away()
        assert lab.claims() == {}

    def test_a_vf_planted_under_another_name_is_repaired(self, lab: Lab) -> None:
        name = lab.vfs[1]["name"]
        plant = (
            f"link set {name} name dev17\nlink property add dev dev17 altname {name}\n"
            "address add 10.71.0.99/24 dev dev17\nlink set dev17 mtu 1400 up\n"
        )
        lab.rig.run("ip -batch -", stdin=plant)
        fault = f"{lab.vfs[1]['pci_address']} of eth1 is on the host as dev17, .* Run gpulab sample"
        assert re.search(f"^FAULT +vfs +the VF {fault}", lab.rig.out("gpulab doctor", check=False), re.MULTILINE)
        lab.rig.run("gpulab sample")
        assert len(lab.at_home()) == 6

        # This time nothing but the hook repairs it.
        lab.change("all", **{**lab.variables["lab_defaults"], "rdma": 6})
        lab.rig.run(lab.api("all", "stop"))
        lab.wait_until_only_away()
        lab.rig.run("ip -batch -", stdin=plant)
        lab.rig.run(lab.api("all", "start"))
        lab.assert_was_ready("all")
        assert [vf["address"] for vf in lab.containers["all"]["vfs"]] == [vf["address"] for vf in lab.vfs]

    def test_once_no_vf_is_held_their_number_can_change(self, lab: Lab) -> None:
        assert lab.change("all", state="stopped")["vfs"] == []
        first, second = lab.variables["sriov_pfs"]
        lab.call("provision_sriov", host="lab1", pfs=[{**first, "vfs": 2}, {**second, "vfs": 0}])
        assert [vf["address"] for vf in lab.change("all", rdma=2)["vfs"]] == ["10.71.0.16", "10.71.0.17"]
        lab.assert_was_ready("all")

    def test_vfs_reach_each_other_only_within_their_vlan(self, lab: Lab) -> None:
        """The PFs are joined by a hub, so nothing but the tag can keep their VFs apart."""
        first, second = lab.variables["sriov_pfs"]
        pair = [{"name": "left", "rdma": 1}, {"name": "right", "rdma": 1}]
        answered = []
        for vlan in (7, 8):
            lab.call("gpu_roster", undeclared="remove")
            pfs = [{**first, "vfs": 1, "vlan": 7}, {**second, "vfs": 1, "vlan": vlan}]
            lab.call("provision_sriov", host="lab1", pfs=pfs)
            made = lab.call("gpu_roster", containers=pair, defaults={"image": "gpulab-test/busybox"})["containers"]
            lab.containers = {item["name"]: item for item in made}
            ping = f"ping -q -c 5 -W 10 {lab.containers['right']['vfs'][0]['address']} || true"
            answered.append(int(re.findall(r"(\d+) packets received", lab.rig.out(lab.inside("left", ping)))[0]) > 0)
        assert answered == [True, False]
