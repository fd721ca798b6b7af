from shared.gpu_lab import BUSYBOX, uuids


def test_an_adopted_container_keeps_files_mounts_ports_and_cards_and_can_change_them(lab):
    lab.rig.run(
        "mkdir -p /srv/sets; docker run -dit --init --name foo-3 --gpus '\"device=2,3\"' -p 40022:22 -p 53/udp -e A=b "
        f"-v /srv/sets:/sets:ro -v foo-data:/data -w /work --hostname box --ulimit nofile=999 -m 1g {BUSYBOX} sh"
    )
    lab.sh("foo-3", "echo disk > /work/file; echo volume > /data/file; rm /bin/tac")
    cards = lab.visible_cards("foo-3")
    udp = int(lab.rig.out("docker port foo-3 53/udp").split()[0].rpartition(":")[2])
    entry = {"name": "foo", "adopt": "foo-3"}
    predicted = lab.call("gpu_roster", containers=[entry], defaults={"image": "other"}, check_mode=True)["containers"]
    (adopted,) = lab.call("gpu_roster", containers=[entry])["containers"]
    assert [adopted] == predicted
    assert (adopted["docker_name"], uuids(adopted), adopted["memory"]) == ("foo-4", cards, 1 << 30)
    assert not lab.call("gpu_roster", containers=[entry])["changed"]

    (changed,) = lab.call("gpu_roster", containers=[{**entry, "gpus": 3}])["containers"]
    assert changed["ports"] == {"22/tcp": 40022, "53/udp": udp} and cards < lab.visible_cards("foo-5")
    seen = lab.sh("foo-5", "cat file /data/file; echo $A; hostname; ulimit -n; ls -d /sets /bin/tac 2>/dev/null; true")
    assert seen.split() == ["disk", "volume", "b", "box", "999", "/sets"]
    assert lab.in_docker() == {"foo-5": "running"}


def test_settings_that_would_be_lost_are_named_and_nothing_stops(lab):
    lab.rig.run(f"docker run -d --rm --init --name odd --cap-add NET_ADMIN -p 127.0.0.1:41000:80 {BUSYBOX} sleep 999")
    started = lab.started_at("odd")
    message = lab.refused("gpu_container", name="me", adopt="odd")
    assert all(words in message for words in ("AutoRemove", "NET_ADMIN", "bound to 127.0.0.1"))
    assert "no such name" in lab.refused("gpu_container", name="me", adopt="typo")
    assert lab.started_at("odd") == started and lab.claims() == {}


def test_a_failed_adoption_leaves_the_container_as_it_was(lab):
    lab.rig.run(f"docker run -d --init --name me-0 {BUSYBOX} sleep 999; docker exec me-0 sh -c 'echo thesis > /file'")
    assert "adopt: me-0" in lab.refused("gpu_container", name="me", image=BUSYBOX)
    assert "back as it was" in lab.refused("gpu_container", name="me", adopt="me-0", command="false")
    assert lab.sh("me-0", "cat /file") == "thesis" and lab.in_docker() == {"me-0": "running"}
    assert lab.call("gpu_container_info")["containers"] == []
