"""Tests of the disk handover, which run on each of Docker's image stores."""

import pytest

from .gpu_lab import BUSYBOX, DEBIAN, MESS, uuids


class KeepingFiles:
    def test_the_tree_is_identical_through_changes_while_running_paused_and_stopped(self, lab):
        lab.container("me", image=DEBIAN, gpus=1)
        lab.sh("me-0", MESS)
        tree = lab.tree("me-0")
        assert "user.note" in tree and "security.capability" in tree and "usr/bin/tac " not in tree

        assert lab.tree(lab.container("me", gpus=3)["docker_name"]) == tree
        lab.container("me", state="paused")
        assert lab.container("me", gpus=0, state="paused")["docker_name"] == "me-2"
        assert lab.in_docker() == {"me-2": "paused"}
        assert lab.tree(lab.container("me")["docker_name"]) == tree
        lab.container("me", state="stopped")
        assert lab.container("me", gpus=1, state="stopped")["docker_name"] == "me-3"
        assert lab.in_docker() == {"me-3": "created"}
        started = lab.container("me")
        assert lab.tree(started["docker_name"]) == tree
        assert lab.visible_cards(started["docker_name"]) == uuids(started) != set()

    def test_a_file_that_is_being_appended_to_loses_no_line(self, lab):
        lab.call("gpu_volume", name="data")
        lab.container("me", image=BUSYBOX, gpus=1, volumes=["data:/data"])
        # Each line goes to the disk first and to the volume second, so the volume witnesses what was written.
        writer = "i=0; while :; do i=$((i+1)); echo $i >> /log; echo $i >> /data/log; usleep 1000; done"
        lab.rig.run(f"docker exec -d me-0 sh -c '{writer}'")
        lab.rig.wait_for(lambda: lab.sh("me-0", "test -s /data/log && echo yes", check=False), "the writer")
        lab.container("me", gpus=2)
        lines, witnessed = (lab.sh("me-1", f"cat {path}").split() for path in ("/log", "/data/log"))
        assert lines == [str(number + 1) for number in range(len(lines))]
        assert len(lines) >= len(witnessed) > 0

    @pytest.mark.parametrize(
        "change", [{"gpus": 2}, {"command": "sh -c 'echo broken; exit 3'"}], ids=["hook", "command"]
    )
    def test_a_version_that_does_not_start_gives_the_disk_back(self, lab, change):
        lab.container("me", image=BUSYBOX, ports=[80])
        lab.sh("me-0", "echo thesis > /root/thesis")
        lab.rig.run("fake-gpu fail-start on")
        assert "me-0 is back as it was" in lab.refused("gpu_container", name="me", **change)
        assert lab.in_docker() == {"me-0": "running"}
        assert lab.sh("me-0", "cat /root/thesis") == "thesis"
        assert lab.claims() == {"port/40000/tcp": "me"}
        assert not lab.call("gpu_container", name="me")["changed"]

    def test_a_restored_snapshot_is_the_same_tree_and_leaves_volumes_alone(self, lab):
        lab.call("gpu_volume", name="data")
        lab.container("me", image=DEBIAN, gpus=1, volumes=["data:/root/data"])
        lab.sh("me-0", MESS)
        tree = lab.tree("me-0")
        snapshot = {"container": "me", "name": "before"}
        assert lab.call("gpu_snapshot", check_mode=True, **snapshot)["changed"]
        assert lab.call("gpu_snapshot", **snapshot)["changed"]
        assert not lab.call("gpu_snapshot", **snapshot)["changed"]
        assert lab.in_docker() == {"me-0": "running"}

        lab.sh("me-0", "echo later > /root/data/later; echo later > /home/later; rm -rf /usr/lib", check=False)
        assert lab.sh("me-0", "echo works", check=False) != "works"
        assert lab.call("gpu_snapshot", state="restored", **snapshot)["changed"]
        assert lab.tree("me-0") == tree
        assert lab.sh("me-0", "cat /root/data/later") == "later"
        assert not lab.call("gpu_snapshot", state="restored", **snapshot)["changed"]

        assert [item["name"] for item in lab.info("me")["snapshots"]] == ["before"]
        assert lab.tree(lab.container("me", gpus=2)["docker_name"]) == tree
        assert lab.call("gpu_snapshot", state="absent", **snapshot)["changed"]
        assert "Its snapshots are: none" in lab.refused("gpu_snapshot", state="restored", **snapshot)

    def test_a_saved_image_has_the_files_and_none_of_the_drivers_leftovers(self, lab):
        lab.container("me", image=DEBIAN, gpus=1)
        lab.sh("me-0", MESS)
        lab.call("gpu_image", container="me", name="lab/mess:1")
        lab.container("copy", image="lab/mess:1")
        check = (
            "ls /etc/apt; cat /home/me/.thesis; stat -c '%a %u' /usr/local/bin/tool; ls /usr/bin | grep -cx tac; true"
        )
        assert lab.sh("copy-0", check).split("\n") == ["only", "thesis", "4751 12", "0"]
        assert lab.sh("copy-0", "find /usr -name '*nvidia*' -o -name 'libcuda*'").endswith("/libnvidia-mine.so.1")
        assert lab.sh("copy-0", "find /usr -name '*nvidia*' -o -name 'libcuda*' | wc -l") == "1"
        lab.clear()
        lab.rig.run("docker rmi lab/mess:1")
