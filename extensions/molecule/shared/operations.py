"""The operations that the fault suite interrupts, and what must hold after each."""

from dataclasses import dataclass, field

from .gpu_lab import BUSYBOX, DOCKER_ROOT, uuids

ME = {"name": "me", "image": BUSYBOX, "gpus": 1, "ports": [22], "volumes": ["data:/data"]}
SNAPSHOT = {"container": "me", "name": "safe"}
FIRST, SECOND = "first draft", "second draft"


@dataclass(frozen=True)
class Operation:
    module: str
    args: dict
    outcome: dict = field(default_factory=dict)  # What gpu_container_info must then say of the container.
    thesis: str = SECOND  # What /thesis holds afterwards.
    names: tuple = ("me",)
    keeps: int = 0
    earlier: tuple = ()  # A call between the first draft and the second.
    journalled: bool = True  # Whether any run finishes or undoes it, and not only one that names the container.


OPERATIONS = {
    "create": Operation("gpu_container", {**ME, "name": "you"}, names=("me", "you")),
    "change": Operation("gpu_container", {"name": "me", "gpus": 3}, {"version": 1, "cards": 3}),
    "keep": Operation("gpu_container", {"name": "me", "gpus": 3}, {"cards": 3, "kept_versions": [0]}, keeps=1),
    "stop": Operation("gpu_container", {"name": "me", "state": "stopped"}, {"cards": 0}, journalled=False),
    "delete": Operation("gpu_container", {"name": "me", "state": "absent"}, names=()),
    "limit": Operation("gpu_container", {"name": "me", "memory": "1G"}, {"memory": 1 << 30}, journalled=False),
    "resize": Operation("gpu_volume", {"name": "data", "size": "1G", "quota": "best_effort"}, {"volume": 1 << 30}),
    "snapshot": Operation("gpu_snapshot", SNAPSHOT, {"snapshots": [SECOND]}),
    "restore": Operation(
        "gpu_snapshot",
        {**SNAPSHOT, "state": "restored"},
        {"snapshots": [FIRST]},
        thesis=FIRST,
        earlier=("gpu_snapshot", SNAPSHOT),
    ),
    "rollback": Operation(
        "gpu_container_rollback",
        {"name": "me", "version": 0, "files": True},
        {"cards": 1},
        thesis=FIRST,
        keeps=3,
        earlier=("gpu_container", {"name": "me", "gpus": 2}),
    ),
}


def prepare(lab, operation):
    lab.clear()
    lab.call("gpu_roster", containers=[{**ME, "keep_versions": operation.keeps}], volumes=[{"name": "data"}])
    write = "docker exec $(docker ps -q) sh -c 'echo {} > /thesis; echo results > /data/results'"
    if operation.earlier:
        lab.rig.run(write.format(FIRST))
        lab.call(operation.earlier[0], **operation.earlier[1])
    lab.rig.run(write.format(SECOND))


def assert_sound(lab, *theses):
    """No file is lost, nothing is held twice or leaked, one version runs, and etcd agrees with Docker."""
    containers = lab.call("gpu_container_info")["containers"]
    expected, claims = {}, {}
    for container in containers:
        name, running = container["name"], container["state"] == "started"
        assert container["drift"] == [], f"{name} differs from its record"
        expected[container["docker_name"]] = "running" if running else "stopped"
        expected.update({f"{name}-{number}": "stopped" for number in container["kept_versions"]})
        held = [*(f"gpu/{uuid}" for uuid in uuids(container)), f"port/{container['ports']['22/tcp']}/tcp"]
        assert not claims.keys() & set(held), "something is held twice"
        claims.update(dict.fromkeys(held, name))
        assert not running or lab.visible_cards(container["docker_name"]) == uuids(container)
        if name == "me":
            thesis = lab.rig.out(f"docker cp {container['docker_name']}:/thesis - | tar xO", check=False)
            assert thesis in theses, "the thesis is lost"
    found = {name: "stopped" if state in ("exited", "created") else state for name, state in lab.in_docker().items()}
    assert found == expected, "Docker has other containers than etcd"
    assert lab.claims() == claims, "the claims differ from the records"
    litter = f"ls -d {DOCKER_ROOT}/gpulab/scratch/* {DOCKER_ROOT}/overlay2/*/gpulab-restore"
    assert lab.rig.out(f"cat {DOCKER_ROOT}/gpulab/volumes/data/data/results; {litter}", check=False) == "results"
    return containers


def assert_done(lab, operation):
    containers = assert_sound(lab, operation.thesis)
    assert tuple(container["name"] for container in containers) == operation.names
    lookups = {
        "cards": lambda: len(containers[0]["gpus"]),
        "volume": lambda: lab.call("gpu_volume_info")["volumes"][0]["size"],
        "snapshots": lambda: lab.rig.out(f"cat {DOCKER_ROOT}/gpulab/snapshots/*/*/tree/thesis").splitlines(),
    }
    assert {key: lookups[key]() if key in lookups else containers[0][key] for key in operation.outcome} == (
        operation.outcome
    )
