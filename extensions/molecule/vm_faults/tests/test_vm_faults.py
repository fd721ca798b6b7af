"""The tests run in order, on the one container that `site` made."""

from itertools import count

import pytest
from shared.gpu_lab import ETCDCTL, Lab
from shared.operations import assert_sound
from shared.sabotage import sabotaged


def megabytes(lab, path):
    return int(lab.rig.out(f"docker exec $(docker ps -q) df -Pm {path}").splitlines()[-1].split()[1])


def write(lab, thesis):
    lab.rig.run(f"docker exec $(docker ps -q) sh -c 'echo {thesis} > /thesis; echo results > /data/results; sync'")


@pytest.mark.parametrize(
    ("gpus", "point"), [(2, "before file exchange #1"), (3, "before docker start #1"), (4, "after docker remove #1")]
)
def test_a_power_cut_in_the_middle_of_a_handover_loses_nothing(rig, gpus, point):
    thesis = f"draft {gpus}"
    with sabotaged(rig) as agent:
        write(Lab(agent), thesis)
        assert agent.sabotage("gpu_container", {"name": "me", "gpus": gpus}, "hold", point)[0][-1] == point
        rig.control("stop", "lab1", "--kill")
    rig.control("start", "lab1")
    rig.wait_for(lambda: not rig.run(f"docker ps && {ETCDCTL} endpoint health", check=False).returncode, "both", 900)

    lab = Lab(rig)
    assert len(lab.container("me", gpus=gpus)["gpus"]) == gpus
    assert_sound(lab, thesis)
    assert megabytes(lab, "/") == 8


@pytest.mark.parametrize(
    ("module", "name", "option", "path"),
    [("gpu_volume", "data", "size", "/data"), ("gpu_container", "me", "disk_size", "/")],
)
def test_a_resize_that_is_killed_at_any_point_is_completed_by_the_next_run(rig, module, name, option, path):
    with sabotaged(rig) as agent:
        lab = Lab(agent)
        write(lab, "resized")
        for point in count(1):
            request = {"name": name, option: f"{8 + point}M"}
            finished = agent.sabotage(module, request, "kill", point)[1]
            lab.call(module, **request)
            assert megabytes(lab, path) == 8 + point
            if finished:
                break
        assert point > 3
        assert_sound(lab, "resized")
