from shared.gpu_lab import BUSYBOX, DEBIAN, MESS, uuids, warnings_of


def test_kept_versions_have_their_own_files_no_claims_and_never_start(lab):
    lab.container("me", image=DEBIAN, gpus=1, keep_versions=2)
    lab.sh("me-0", MESS)
    tree = lab.tree("me-0")
    for version in (1, 2):
        lab.container("me", gpus=version + 1)
        lab.sh(f"me-{version}", f"echo {version} > /home/me/.thesis")
    lab.rig.run("systemctl restart docker")
    expected = {"me-0": "exited", "me-1": "exited", "me-2": "running"}
    lab.rig.wait_for(lambda: lab.in_docker() == expected, "the current version alone to come back")
    assert len(lab.claims()) == 3

    back = lab.call("gpu_container_rollback", name="me", version=0, files=True)["container"]
    assert (back["docker_name"], len(back["gpus"]), back["kept_versions"]) == ("me-3", 1, [1, 2])
    assert lab.tree("me-3") == tree
    assert lab.rig.out("docker cp me-2:/home/me/.thesis - | tar xO") == "2"
    assert "were not kept" in lab.refused("gpu_container_rollback", name="me", version=0, files=True)
    lab.container("me", keep_versions=0)
    assert lab.in_docker() == {"me-3": "running"}


def test_a_rollback_keeps_todays_files_after_a_compaction_and_gets_other_cards(lab):
    first = lab.container("me", image=BUSYBOX, gpus=2, env={"A": "old"}, ports=[22])
    lab.container("me", gpus=0, env={"A": "new"})
    lab.sh("me-1", "echo today > /file")
    lab.container("taker", image=BUSYBOX, gpu_ids=sorted(uuids(first)))
    lab.etcdctl(f"compact --physical {lab.revision()}")
    predicted = lab.call("gpu_container_rollback", name="me", version=0, check_mode=True)
    result = lab.call("gpu_container_rollback", name="me", version=0)
    assert result["container"] == predicted["container"] and "inventory still declares" in warnings_of(result)
    assert len(uuids(result["container"]) - uuids(first)) == 2
    assert lab.sh("me-2", "echo $A; cat /file").split() == ["old", "today"]
    assert not lab.call("gpu_container_rollback", name="me", version=0)["changed"]

    lab.container("me", state="absent")
    lab.container("me", image=BUSYBOX)
    assert "has no version 1" in lab.refused("gpu_container_rollback", name="me", version=1)


def test_a_lost_disk_is_reported_and_a_snapshot_brings_it_back(lab):
    lab.container("me", image=BUSYBOX, gpus=1, ports=[22])
    lab.sh("me-0", "echo thesis > /thesis")
    lab.call("gpu_snapshot", container="me", name="safe")
    lab.rig.run("docker rm -f me-0")
    assert "LOST" in lab.refused("gpu_roster", containers=[{"name": "me", "image": BUSYBOX}])
    assert "LOST" in warnings_of(lab.call("gpu_facts")) and lab.in_docker() == {}
    lab.call("gpu_snapshot", container="me", name="safe", state="restored")
    assert lab.sh("me-1", "cat /thesis; nvidia-smi -L | wc -l").split() == ["thesis", "1"]
    assert lab.info("me")["ports"] == {"22/tcp": 40000}
