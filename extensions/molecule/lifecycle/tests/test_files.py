from shared.gpu_lab import BUSYBOX, DEBIAN, DOCKER_ROOT, warnings_of
from shared.keeping_files import KeepingFiles


class TestOnOverlay2(KeepingFiles):
    """The scenario containerd runs the same tests on the other store."""


def test_driver_leftovers_go_and_the_users_own_libraries_stay(lab):
    lab.container("me", image=DEBIAN, gpus=1)
    lab.sh(
        "me-0", "cd /usr/lib/x86_64-linux-gnu; echo mine > libnvidia-my.so.2; ln -s libnvidia-my.so.2 libnvidia-my.so"
    )
    find = "find /usr -name '*nvidia*' -o -name 'libcuda*' | sed 's,.*/,,' | sort"
    assert {"nvidia-smi", "libcuda.so.1"} <= set(lab.sh("me-0", find).split())
    lab.container("me", gpus=0)
    assert lab.sh("me-1", find).split() == ["libnvidia-my.so", "libnvidia-my.so.2"]


def test_a_moved_tag_is_ignored_and_another_image_needs_a_decision(lab):
    lab.rig.run(f"docker tag {BUSYBOX} moving:latest")
    lab.container("me", image="moving")
    image_id = lab.inspect("me-0")["Image"]
    lab.sh("me-0", "echo thesis > /thesis")
    lab.rig.run(f"docker tag {DEBIAN} moving:latest")
    assert not lab.call("gpu_container", name="me", image="docker.io/library/moving:latest")["changed"]
    lab.container("me", gpus=1)
    assert lab.inspect("me-1")["Image"] == image_id

    assert "on_image_change" in lab.refused("gpu_container", name="me", image=DEBIAN)
    lab.container("me", image=DEBIAN, on_image_change="keep_files")
    assert lab.sh("me-2", "test -e /etc/debian_version && cat /thesis") == "thesis"
    lab.container("me", image=BUSYBOX, on_image_change="reset")
    assert lab.sh("me-3", "test -e /thesis || echo gone") == "gone"
    assert lab.in_docker() == {"me-3": "running"}


def test_a_volume_that_the_image_declares_follows_the_container(lab):
    lab.rig.run(f"docker commit --change 'VOLUME /work' $(docker create --name base {BUSYBOX}) volume; docker rm base")
    lab.container("me", image="volume")
    lab.sh("me-0", "echo thesis > /work/thesis")
    lab.container("me", gpus=1)
    lab.container("me", gpus=2)
    assert lab.sh("me-2", "cat /work/thesis") == "thesis"
    covered = lab.call("gpu_container", name="me", volumes=["/srv:/work"], check_mode=True)
    assert lab.inspect("me-2")["Mounts"][0]["Name"] in warnings_of(covered)


def test_volumes_are_swapped_outlive_containers_and_are_not_deleted_in_use(lab):
    lab.call("gpu_roster", volumes=[{"name": "one"}, {"name": "two"}])
    lab.container("me", image=BUSYBOX, volumes=["one:/data"])
    lab.sh("me-0", "echo first > /data/file")
    lab.container("me", volumes=["two:/data", "one:/old:ro"])
    assert lab.sh("me-1", "ls /data; cat /old/file; touch /old/x 2>/dev/null || echo ro") == "first\nro"
    lab.container("me", volumes=["one:/data"], state="stopped")
    assert [mount["Name"] for mount in lab.inspect("me-2")["Mounts"]] == ["one"]
    assert "while me mounts it" in lab.refused("gpu_volume", name="one", state="absent")

    lab.container("me", state="absent")
    lab.rig.run("docker volume rm one")
    assert "gpu_volume" in lab.refused("gpu_container", name="me", image=BUSYBOX, volumes=["one:/data"])
    volume = lab.call("gpu_volume", name="one")["volume"]
    assert volume["changes"] == ["repaired: Docker does not know it"]
    assert lab.rig.out(f"docker run --rm -v one:/data {BUSYBOX} cat /data/file") == "first"
    assert lab.call("gpu_volume", name="one", state="absent")["changed"]
    assert lab.rig.run(f"test -e {volume['path']}", check=False).returncode
    assert not lab.call("gpu_volume", name="one", state="absent")["changed"]


def test_a_host_without_quotas_refuses_a_size_unless_best_effort(lab):
    # A size is enforced only in the VM scenarios: this host's XFS is mounted without quotas if the kernel has none.
    if "prjquota" in lab.rig.out(f"findmnt -no OPTIONS -T {DOCKER_ROOT}"):
        assert lab.call("gpu_volume", name="data", size="20M")["volume"]["enforced"]
        return
    assert "cannot be enforced" in lab.refused("gpu_volume", name="data", size="20G")
    assert "cannot be enforced" in lab.refused("gpu_container", name="me", image=BUSYBOX, disk_size="20G")
    result = lab.call("gpu_volume", name="data", size="20G", quota="best_effort")
    assert "cannot be enforced" in warnings_of(result)
    assert (result["volume"]["size"], result["volume"]["enforced"]) == (20 << 30, False)
    assert not lab.call("gpu_volume", name="data", size="20 gib")["changed"]
    assert lab.call("gpu_volume", name="data", size="1.5T")["volume"]["version"] == 1
