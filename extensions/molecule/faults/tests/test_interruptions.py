"""Each operation meets each fault at each of its side effects. One more run must leave what a clean one does."""

import os
import random
import re
from functools import cache
from itertools import count, cycle, product

import pytest
from shared.gpu_lab import Lab
from shared.operations import OPERATIONS, SECOND, assert_done, assert_sound, prepare

EVERYTHING = os.environ.get("GPULAB_FAULTS") == "all"
# The points that each fault applies to. After a change to a file comes the point before the next effect.
FAULTS = {
    "kill": r"before |after |during docker",
    "stop": r"(before|after) (docker|etcd)",
    "hang": r"before (docker|etcd)",
    "drop": r"after (docker|etcd)",
    "fill": r"before (docker|file)",
}
CRITICAL = [
    ("change", "kill", "before file exchange #1"),
    ("change", "kill", "before docker start #1"),
    ("change", "kill", "after docker remove #1"),
    ("change", "drop", "after etcd write #1"),
    ("change", "drop", "after etcd write #2"),
    ("change", "stop", "before docker start #1"),
    ("change", "hang", "before docker remove #1"),
    ("change", "fill", "before docker start #1"),
    ("restore", "kill", "before docker start #1"),
    ("restore", "fill", "before docker start #1"),
]
SAMPLE = list(zip(OPERATIONS, cycle(["kill", "stop", "kill", "drop"])))


@cache
def points_of(rig, name):
    """Found by watching a run that is left in peace."""
    operation, lab = OPERATIONS[name], Lab(rig)
    prepare(lab, operation)
    points, result = rig.sabotage(operation.module, operation.args, "kill", None)
    assert result["changed"] and not result.get("failed"), result
    assert_done(lab, operation)
    return points


def interrupt(lab, operation, fault, point):
    # On a busy machine, Docker may miss a short time limit before it is made to hang.
    for patience in (4, 15, 60) if fault == "hang" else (120,):
        prepare(lab, operation)
        passed, result = lab.rig.sabotage(
            operation.module, {**operation.args, "docker_timeout": patience}, fault, point
        )
        if point in passed:
            break
    assert point in passed, result
    assert (result is None) == (fault == "kill")
    if result and result.get("failed"):
        assert re.search("does not answer|space left|room", result["msg"], re.IGNORECASE), result["msg"]
    if fault == "drop" and "etcd" in point:
        assert not result.get("failed"), "a transaction whose reply was lost is to be recognised"


def survive(lab, name, fault, point):
    operation = OPERATIONS[name]
    interrupt(lab, operation, fault, point)
    if fault == "kill" and operation.journalled:
        lab.call("gpu_roster")  # As the timer would.
        assert_sound(lab, SECOND, operation.thesis)
    predicted = lab.call(operation.module, check_mode=True, **operation.args)
    assert lab.call(operation.module, **operation.args)["changed"] == predicted["changed"]
    assert_done(lab, operation)


@pytest.mark.parametrize(("name", "fault", "point"), CRITICAL)
def test_a_fault_around_the_swap_of_the_disks(lab, name, fault, point):
    survive(lab, name, fault, point)


@pytest.mark.parametrize(("name", "fault"), list(product(OPERATIONS, FAULTS)) if EVERYTHING else SAMPLE)
def test_an_interrupted_operation_is_completed_by_the_next_run(lab, subtests, name, fault):
    points = [point for point in points_of(lab.rig, name) if re.match(FAULTS[fault], point)]
    assert points
    for point in points if EVERYTHING else [random.Random(name).choice(points)]:
        with subtests.test(point):
            survive(lab, name, fault, point)


@pytest.mark.parametrize("name", OPERATIONS if EVERYTHING else ["change"])
def test_a_recovery_that_is_killed_is_recovered(lab, subtests, name):
    """After a kill at one request, the next runs are killed ever later, until one gets through."""
    operation, chance = OPERATIONS[name], random.Random(name)
    points = [point for point in points_of(lab.rig, name) if point.startswith("after ")]
    for point in points if EVERYTHING else ["after docker stop #1", "after docker start #1"]:
        with subtests.test(point):
            interrupt(lab, operation, "kill", point)
            for later in count(chance.randint(1, 3)):
                if lab.rig.sabotage("gpu_roster", {}, "kill", later)[1]:
                    break
            lab.call(operation.module, **operation.args)
            assert_done(lab, operation)


@pytest.mark.parametrize(
    ("broken", "complaint"),
    [
        ({"_engine.handover.has_the_disk": False}, "the thesis is lost"),
        ({"_engine.handover.commit": None}, "me differs from its record"),
    ],
    ids=["it takes the wrong container for the empty one", "it never commits"],
)
def test_the_suite_catches_a_recovery_that_is_broken_on_purpose(lab, broken, complaint):
    interrupt(lab, OPERATIONS["change"], "kill", "before docker start #1")
    lab.rig.module("gpu_roster", {}, broken=broken)
    with pytest.raises(AssertionError, match=complaint):
        assert_sound(lab, SECOND)
