import json

from shared.gpu_lab import BUSYBOX, DOCKER_ROOT, ETCDCTL

SECRET = "hunter2-7c1f"


def test_what_cannot_be_done_restarts_nothing_and_claims_nothing(lab):
    lab.container("me", image=BUSYBOX, gpus=1, ports=[22])
    lab.container("nlp", image=BUSYBOX, gpus=5, ports=["41000:80"])
    lab.rig.run("ln -sfn /etc/gpulab /srv/innocent")
    started, stored = lab.started_at("me-0"), lab.stored()
    for change, words in (
        ({"gpus": 4}, "me needs 4 GPUs, holds 1, and 2 are free on lab1 (nlp holds 5)"),
        ({"gpus": 9}, "the host has 8"),
        ({"gpu_model": "H100"}, "no usable card of the model"),
        ({"image": "127.0.0.1:9/missing", "on_image_change": "keep_files"}, "127.0.0.1:9/missing:latest"),
        ({"image": "missing", "pull": "never"}, "is not on lab1"),
        ({"volumes": ["/no/such:/x"]}, "does not exist"),
        ({"volumes": ["typo:/x"]}, "gpu_volume"),
        ({"ports": ["41000:22"]}, "nlp has it"),
        ({"ports": ["22:22"]}, "a program on the host"),
        ({"cpus": 4096}, "Lower it"),
        *(
            ({"volumes": [f"{path}:/x"]}, "gpu_host_allowed_mounts")
            for path in ("/", "/var/run/docker.sock", "/run", "/etc/gpulab/pki", "/srv/innocent", DOCKER_ROOT)
        ),
    ):
        assert words in lab.refused("gpu_container", **{"name": "me", "gpus": 2, **change}), change
    assert lab.started_at("me-0") == started
    assert lab.stored() == stored and set(lab.in_docker()) == {"me-0", "nlp-0"}


def test_the_hosts_config_can_allow_a_guarded_mount(lab):
    path = "/etc/gpulab/config.json"
    config = lab.rig.out(f"cat {path}")
    lab.rig.run(f"cat > {path}", stdin=json.dumps({**json.loads(config), "allowed_mounts": ["/var/run/docker.sock"]}))
    try:
        lab.container("ci", image=BUSYBOX, volumes=["/var/run/docker.sock:/docker.sock"])
        assert lab.sh("ci-0", "test -S /docker.sock && echo socket") == "socket"
    finally:
        lab.rig.run(f"cat > {path}", stdin=config)


def test_an_invalid_roster_lists_every_error_and_a_failing_entry_spares_the_others(lab):
    good = {"name": "good", "image": BUSYBOX, "gpus": 1}
    bad = [{"name": "a", "image": BUSYBOX, "gpu": 1, "ports": [127342]}, {"name": "b", "env": {"DEBUG": True}}]
    result = lab.rig.module("gpu_roster", {"containers": [good, *bad], "volumes": [{"name": "vv", "size": 20}]})
    assert result["failed"] and len(result["errors"]) == 5 and lab.in_docker() == {} and lab.stored() == {}

    failing = [{"name": "big", "image": BUSYBOX, "gpus": 8}, {"name": "dies", "image": BUSYBOX, "command": "false"}]
    result = lab.rig.module("gpu_roster", {"containers": [good, *failing, {**good, "name": "last"}]})
    assert result["failed"] and result["changed"]
    assert sorted(failure["name"] for failure in result["failures"]) == ["big", "dies"]
    assert lab.in_docker() == {"good-0": "running", "last-0": "running"}

    lab.call("gpu_roster", containers=[good], undeclared="stop")
    assert lab.in_docker() == {"good-0": "running", "last-0": "exited"}
    lab.call("gpu_roster", containers=[good], undeclared="remove")
    assert lab.in_docker() == {"good-0": "running"} and set(lab.claims().values()) == {"good"}


def test_secrets_reach_the_container_and_no_result_diff_log_or_record(lab):
    entry = {"name": "me", "image": BUSYBOX, "secret_env": {"TOKEN": SECRET, "PIN": "1"}}
    results = [lab.call("gpu_container", diff=True, **entry), lab.call("gpu_container", name="me", gpus=1, diff=True)]
    assert results[1]["container"]["docker_name"] == "me-1" and lab.sh("me-1", "echo $TOKEN $PIN") == f"{SECRET} 1"
    assert not lab.call("gpu_roster", containers=[{**entry, "gpus": 1}])["changed"]
    results += [
        lab.rig.module("gpu_roster", {"containers": [{**entry, "secret_env": None, "secret_envs": {"A": SECRET}}]}),
        lab.rig.module("gpu_container", {**entry, "state": "sideways"}),
        lab.call("gpu_container_info"),
        lab.refused("gpu_container", name="me", command=["sh", "-c", "echo token $TOKEN; exit 1"]),
    ]
    variables = {"lab_containers": [{**entry, "secret_env": {"TOKEN": f"{SECRET}-2"}}], "lab_volumes": []}
    path = lab.rig.dir / "secret.json"
    path.write_text(json.dumps(variables))
    played = lab.rig.playbook("apply", args=["--diff", "-vvv", "-e", f"@{path}"])
    assert lab.sh("me-2", "echo $TOKEN $PIN") == f"{SECRET}-2"
    journal = lab.rig.out("journalctl --no-pager -o verbose")
    assert "gpu_roster" in journal
    for text in (json.dumps(results), played.stdout, journal, json.dumps(lab.stored())):
        assert SECRET not in text


def test_with_etcd_down_the_error_is_clear_and_nothing_changes(lab):
    lab.container("me", image=BUSYBOX, gpus=1)
    started = lab.started_at("me-0")
    lab.rig.run("systemctl stop gpulab-etcd")
    try:
        message = lab.refused("gpu_container", name="me", gpus=2)
    finally:
        lab.rig.run("systemctl start gpulab-etcd")
        lab.rig.wait_for(lambda: not lab.rig.run(f"{ETCDCTL} endpoint health", check=False).returncode, "etcd")
    assert "etcd does not answer" in message and "Connection refused" in message
    assert lab.started_at("me-0") == started
    endpoint = json.loads(lab.rig.out("cat /etc/gpulab/etcd.json"))["endpoints"][0]
    assert lab.container("me", gpus=2, etcd_endpoints=["https://127.0.0.1:9", endpoint])["version"] == 1


def test_a_newer_format_and_another_machines_records_are_refused(lab):
    lab.container("me", image=BUSYBOX)
    state = "/gpulab/v1/hosts/lab1/state"
    stored = lab.stored()
    record = stored[f"{state}/containers/me"]
    lab.etcdctl(f"put {state}/containers/me '{json.dumps({**record, 'format': 2})}'")
    assert "Upgrade gpulab.core" in lab.refused("gpu_container", name="me", state="absent")
    lab.etcdctl(f"put {state}/containers/me '{json.dumps({**record, 'docker_id': 'f' * 64})}'")
    lab.etcdctl(f"put {state}/host '{json.dumps({**stored[f'{state}/host'], 'engine_id': 'twin'})}'")
    assert "another Docker engine" in lab.refused("gpu_container", name="me", state="absent")
    assert lab.in_docker() == {"me-0": "running"}
