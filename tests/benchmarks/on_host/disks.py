"""A container with 3 GB in 100,000 files: the downtime of a GPU change, the pause of a snapshot, and other ways."""

import os
import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from statistics import median

from .calls import module, shell, timed

IMAGE = "gpulab-test/busybox"
FILES, FILE_SIZE, ROUNDS = 100_000, 32 << 10, 7
MARKS = Path("/var/tmp/marks")
# The container itself marks its last moment and its first, in a host path.
COMMAND = ["sh", "-c", "trap 'echo > /marks/down; exit' TERM; echo > /marks/up; sleep 2147483647 & wait"]
EDITS = "while :; do for n in 1 2 3 4 5; do echo edit >> /work/$n/$n; done; sleep 1; done"


def create(name):
    (MARKS / name).mkdir(parents=True, exist_ok=True)
    module("gpu_container", name=name, image=IMAGE, gpus=1, command=COMMAND, volumes=[f"{MARKS / name}:/marks"])


def docker_name(name):
    return shell(f"docker ps --filter name=^{name}- --format '{{{{.Names}}}}'")


def directory(container, kind):
    return shell(f"docker inspect --format '{{{{.GraphDriver.Data.{kind}Dir}}}}' {container}")


def fill(name):
    work, content = Path(directory(docker_name(name), "Merged"), "work"), os.urandom(FILE_SIZE)
    for folder in range(FILES // 100):
        (work / str(folder)).mkdir(parents=True)
        for number in range(100):
            (work / str(folder) / str(number)).write_bytes(content)
    shell("sync")


def check_files(container):
    if int(shell(f"docker exec {container} find /work -type f | wc -l")) != FILES:
        raise SystemExit(f"{container} lacks files.")


def downtime(name, action):
    up, down = MARKS / name / "up", MARKS / name / "down"
    up.unlink()
    action()
    while not up.exists():
        time.sleep(0.05)
    seconds = up.stat().st_mtime - down.stat().st_mtime
    down.unlink()
    return seconds


def downtimes():
    """In turns, so that whatever else the machine does falls on each alike."""
    samples, counts = defaultdict(list), cycle((4, 1))
    for _round in range(ROUNDS):
        gpus = next(counts)
        for label, name in (("change", "full"), ("change, empty disk", "empty")):
            samples[label].append(downtime(name, lambda n=name, g=gpus: module("gpu_container", name=n, gpus=g)))
        samples["docker restart"].append(downtime("full", lambda: shell(f"docker restart {docker_name('full')}")))
    check_files(docker_name("full"))
    return {label: median(seconds) for label, seconds in samples.items()}


def copies():
    """Only the copy is timed. Those who change a container this way also have to stop it and start another."""
    source, figures = docker_name("full"), {}
    for label, kind, command in (
        ("cp -rf -p", "Merged", "cp -rf -p {0}/work {1}/"),
        ("tar pipe", "Upper", "tar -C {0} -c work | tar -C {1} -x"),
    ):
        shell(f"docker run --detach --init --name peer {IMAGE} sleep 9999")
        figures[label] = timed(command.format(directory(source, kind), directory("peer", kind)))
        check_files("peer")
        shell("docker rm --force peer")
    figures["docker commit"] = timed(f"docker commit {source} committed")
    shell("docker rmi committed")
    return figures


def snapshots():
    container = docker_name("full")
    clone = Path(shell("docker info --format '{{.DockerRootDir}}'")).with_name("clone")
    cloning = timed(f"cp -a --reflink=always {directory(container, 'Upper')} {clone}")
    shell(f"rm -r {clone}; docker exec --detach {container} sh -c '{EDITS}'")
    began = time.time()
    module("gpu_snapshot", container="full", name="bench")
    events = f"docker events --since {began} --until {time.time()} --filter event=pause --filter event=unpause"
    paused, thawed = map(int, shell(f"{events} --format '{{{{.TimeNano}}}}'").split())
    return {"snapshot pause": (thawed - paused) / 1e9, "cp -a --reflink": cloning}


def measure():
    try:
        for name in ("full", "empty"):
            create(name)
        fill("full")
        return {**downtimes(), **copies(), **snapshots()}
    finally:
        module("gpu_roster", undeclared="remove")
