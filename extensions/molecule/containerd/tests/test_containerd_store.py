from shared.gpu_lab import DEBIAN, MESS, Lab
from shared.keeping_files import KeepingFiles


class TestOnTheContainerdStore(KeepingFiles):
    """The same promises as on overlay2."""


def test_this_host_uses_the_containerd_store(rig):
    assert "io.containerd.snapshotter.v1" in rig.out("docker info")


def test_a_paused_container_moves_with_its_files_and_an_image_that_the_target_lacks(rig, lab):
    target = Lab(rig, "lab2")
    lab.out(f"docker run --name seed {DEBIAN} touch /opt/baked; docker commit seed own; docker rm seed")
    lab.container("nomad", image="own", command="sleep infinity", gpus=1)
    lab.sh("nomad-0", MESS)
    tree = lab.tree("nomad-0")
    lab.container("nomad", state="paused")

    rig.playbook("move", {"move_container": "nomad", "move_to": "lab2"})

    assert (lab.in_docker(), target.in_docker()["nomad-1"]) == ({}, "paused")
    assert target.tree(target.container("nomad")["docker_name"]) == tree
    assert target.tree(target.container("nomad", gpus=2)["docker_name"]) == tree
