import pytest
from shared.gpu_lab import BUSYBOX, uuids, warnings_of


def test_mankind_goes_from_one_gpu_to_three_to_none_and_back(lab):
    lab.rig.run("mkdir -p /srv/sets && echo set > /srv/sets/file")
    lab.call("gpu_volume", name="data")
    mounts = ["data:/root/data", "/srv/sets:/sets:ro"]
    first = lab.container("mankind", image=BUSYBOX, gpus=1, volumes=mounts, env={"A": "b=c"}, ports=[22])
    assert (first["docker_name"], first["ports"]) == ("mankind-0", {"22/tcp": 40000})
    assert lab.visible_cards("mankind-0") == uuids(first)
    lab.sh("mankind-0", "echo disk > /root/file; echo volume > /root/data/file")
    lab.container("others", image=BUSYBOX, gpus=5)

    for version, count in enumerate((3, 0, 1), start=1):
        now = lab.container("mankind", gpus=count)
        name = f"mankind-{version}"
        assert (now["docker_name"], now["ports"], len(now["gpus"])) == (name, {"22/tcp": 40000}, count)
        assert count != 3 or uuids(first) < uuids(now)
        assert lab.visible_cards(name) == uuids(now)
        seen = lab.sh(name, "hostname; echo $A; cat /root/file /root/data/file /sets/file")
        assert seen.split() == ["mankind", "b=c", "disk", "volume", "set"]
        assert lab.in_docker() == {name: "running", "others-0": "running"}
        held = {claim for claim, holder in lab.claims().items() if holder == "mankind"}
        assert held == {"port/40000/tcp", *(f"gpu/{uuid}" for uuid in uuids(now))}
    lab.rig.run("docker exec -d mankind-3 httpd -f -p 22 -h /root")
    fetch = "python3 -c \"import urllib.request as u; print(u.urlopen('http://127.0.0.1:40000/file').read().decode())\""
    lab.rig.wait_for(lambda: lab.rig.out(fetch, check=False) == "disk", "the published port")


@pytest.mark.parametrize("order", [1, -1])
def test_a_roster_swaps_four_gpus_on_a_full_host_as_check_mode_predicted(lab, order):
    def roster(a, b, **more):
        entries = [{"name": "a", "gpus": a, "ports": [22]}, {"name": "b", "gpus": b, "ports": [22, 80][: b // 2]}]
        return lab.call("gpu_roster", containers=entries[::order], defaults={"image": BUSYBOX}, **more)

    roster(6, 2)
    revision = lab.revision()
    predicted = roster(2, 6, check_mode=True, diff=True)
    assert lab.revision() == revision and set(lab.in_docker()) == {"a-0", "b-0"}
    assert all("restarts" in part["after"]["restart"] for part in predicted["diff"])
    applied = roster(2, 6)
    assert applied["containers"] == predicted["containers"]
    for container in applied["containers"]:
        assert lab.visible_cards(container["docker_name"]) == uuids(container)
    assert not roster(2, 6)["changed"]


def test_two_containers_trade_exact_cards(lab):
    one, two = (card["uuid"] for card in lab.call("gpu_facts")["ansible_facts"]["gpulab"]["gpus"][:2])
    for a, b in ((one, two), (two, one)):
        entries = [{"name": "a", "gpu_ids": [a]}, {"name": "b", "gpu_ids": [b]}]
        lab.call("gpu_roster", containers=entries, defaults={"image": BUSYBOX})
    assert (lab.visible_cards("a-1"), lab.visible_cards("b-1")) == ({two}, {one})
    assert lab.claims() == {f"gpu/{two}": "a", f"gpu/{one}": "b"}


def test_stopping_frees_cards_pausing_keeps_them_and_a_start_gets_others(lab):
    first = lab.container("me", image=BUSYBOX, gpus=2, ports=[22])
    docker_id = lab.inspect("me-0")["Id"]
    assert uuids(lab.container("me", state="paused")) == uuids(first)
    assert len(lab.claims()) == 3
    assert lab.container("me", state="stopped")["gpus"] == []
    assert lab.claims() == {"port/40000/tcp": "me"}
    assert uuids(lab.container("me")) == uuids(first) and lab.inspect("me-0")["Id"] == docker_id

    lab.container("me", state="stopped")
    lab.container("taker", image=BUSYBOX, gpu_ids=sorted(uuids(first)))
    again = lab.container("me")
    assert len(uuids(again) - uuids(first)) == 2 and again["ports"] == first["ports"]
    assert lab.visible_cards("me-1") == uuids(again)


def test_the_busy_guard_refuses_a_restart_but_not_a_live_change(lab):
    index = lab.container("me", image=BUSYBOX, gpus=1)["gpus"][0]["index"]
    pid, started = lab.inspect("me-0")["State"]["Pid"], lab.started_at("me-0")
    lab.rig.run(f"fake-gpu process {index} {pid}")
    for change in ({"gpus": 2}, {"restart": True}, {"env": {"A": "1"}}):
        message = lab.refused("gpu_container", name="me", **change)
        assert f"pid {pid}" in message and "interrupt_jobs" in message
    assert "is busy" in lab.refused("gpu_roster", undeclared="remove")
    lab.container("me", memory="1G", cpus=0.5)
    settings = lab.inspect("me-0")["HostConfig"]
    assert (settings["Memory"], settings["NanoCpus"]) == (1 << 30, 500_000_000)
    lab.container("me", memory="unlimited", cpus=0)
    assert lab.inspect("me-0")["HostConfig"]["Memory"] > 1 << 30
    assert not lab.call("gpu_container", name="me")["changed"]
    assert lab.started_at("me-0") == started
    assert lab.container("me", gpus=2, interrupt_jobs=True)["version"] == 1


def test_a_cardless_container_sees_no_card_whatever_its_image_asks_for(lab):
    change = "--change 'ENV NVIDIA_VISIBLE_DEVICES=all'"
    lab.rig.run(f"docker commit {change} $(docker create --name base {BUSYBOX}) greedy; docker rm base")
    lab.container("me", image="greedy", shm_size="1G")
    assert lab.sh("me-0", "echo $NVIDIA_VISIBLE_DEVICES; ls /dev | grep nvidia; true") == "void"
    assert lab.inspect("me-0")["HostConfig"]["ShmSize"] == 1 << 30
    assert "use gpus" in lab.refused("gpu_container", name="me", env={"NVIDIA_VISIBLE_DEVICES": "all"})
    lab.container("me", shm_size=0)
    assert lab.inspect("me-1")["HostConfig"]["ShmSize"] > 64 << 20


def test_facts_show_cards_links_holders_and_what_others_use(lab):
    mine = lab.container("me", image=BUSYBOX, gpus=1, ports=[22])
    lab.rig.run(f"docker run -d --init --name theirs --gpus device=7 -p 40001:80 {BUSYBOX} sleep 999")
    lab.rig.run("fake-gpu unsupported 4; fake-gpu mig 5; fake-gpu process 6 1")
    facts = lab.call("gpu_facts")["ansible_facts"]["gpulab"]
    cards = facts["gpus"]
    assert facts["driver_version"] and [card["index"] for card in cards] == list(range(8))
    assert [cards[0]["links"][card["uuid"]] for card in cards[1:]] == ["NV1", "NV1", "NV2", "NV2", "SYS", "SYS", "SYS"]
    assert [card["numa_node"] for card in cards] == [0, 0, 0, 0, 1, 1, 1, 1]
    assert cards[0]["memory_total"] > 0 and cards[0]["power_limit"] > 0 and cards[0]["utilization"] == 0
    assert cards[4]["healthy"] and cards[4]["utilization"] is None and cards[4]["memory_total"] is None
    assert {card["uuid"] for card in cards if card["container"] == "me"} == uuids(mine)
    assert {card["index"] for card in cards if not card["free"]} == {mine["gpus"][0]["index"], 5, 6, 7}
    assert {"port": 40000, "protocol": "tcp", "container": "me", "container_port": "22/tcp"} in facts["ports"]
    assert "the Docker container theirs holds 1" in lab.refused("gpu_container", name="me", gpus=6)
    assert lab.container("me", ports=[22, 80])["ports"] == {"22/tcp": 40000, "80/tcp": 40002}


def test_a_lost_card_is_marked_keeps_its_holder_and_can_be_replaced(lab):
    first = lab.container("me", image=BUSYBOX, gpus=2)
    lab.rig.run("fake-gpu reverse")
    reordered = lab.call("gpu_container", name="me", gpus=2)
    assert not reordered["changed"] and uuids(reordered["container"]) == uuids(first)
    lost = reordered["container"]["gpus"][0]
    lab.rig.run(f"fake-gpu lose {lost['index']}")
    cards = lab.call("gpu_facts")["ansible_facts"]["gpulab"]["gpus"]
    assert len(cards) == 8
    assert [(card["uuid"], card["container"]) for card in cards if not card["healthy"]] == [(lost["uuid"], "me")]
    untouched = lab.call("gpu_container", name="me", gpus=2)
    assert not untouched["changed"] and "restart: true" in warnings_of(untouched)
    assert uuids(first) - uuids(lab.container("me", restart=True)) == {lost["uuid"]}


def test_a_broken_driver_is_not_taken_for_no_gpus(lab):
    lab.container("me", image=BUSYBOX, gpus=1)
    started = lab.started_at("me-0")
    lab.rig.run("fake-gpu driver mismatch")
    for gpus in (2, 0):
        assert "version mismatch" in lab.refused("gpu_container", name="me", gpus=gpus)
    assert "mismatch" in lab.call("gpu_facts")["ansible_facts"]["gpulab"]["driver_error"]
    assert not lab.call("gpu_container", name="me", gpus=1)["changed"]
    assert lab.started_at("me-0") == started


def test_a_host_with_no_driver_has_no_cards_and_runs_cardless_containers(lab):
    libraries = lab.rig.out("find /usr/lib -name 'libnvidia-ml.so*'").split()
    lab.rig.run("".join(f"mv {path} /tmp/hidden-{number};" for number, path in enumerate(libraries)))
    try:
        facts = lab.call("gpu_facts")["ansible_facts"]["gpulab"]
        assert (facts["gpus"], facts["driver_version"], facts["driver_error"]) == ([], None, None)
        assert lab.container("me", image=BUSYBOX)["state"] == "started"
        assert "no NVIDIA driver" in lab.refused("gpu_container", name="me", gpus=1)
    finally:
        lab.rig.run("".join(f"mv /tmp/hidden-{number} {path};" for number, path in enumerate(libraries)))
