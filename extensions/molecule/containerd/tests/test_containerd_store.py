from shared.keeping_files import KeepingFiles


class TestOnTheContainerdStore(KeepingFiles):
    """The same promises as on overlay2."""


def test_this_host_uses_the_containerd_store(rig):
    assert "io.containerd.snapshotter.v1" in rig.out("docker info")
