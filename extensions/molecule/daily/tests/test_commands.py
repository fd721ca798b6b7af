import base64

from shared.gpu_lab import BUSYBOX


def test_commands_run_in_the_current_version_with_their_arguments_intact(lab):
    lab.container("me", image=BUSYBOX)
    lab.container("me", gpus=1)

    def run(**options):
        return lab.rig.module("gpu_container_exec", {"name": "me", **options})

    assert run(argv=["printf", "%s|", "a b", "$HOME", "; id", 7])["stdout"] == "a b|$HOME|; id|7|"
    assert run(command="echo '$HOME' *")["stdout"] == "$HOME *"
    shell = run(
        command="pwd; id -un; echo $SECRET; cat", shell=True, chdir="/tmp", user="nobody", env={"SECRET": 1}, stdin="in"
    )
    assert shell["stdout"].split() == ["/tmp", "nobody", "1", "in"]
    failed = run(command="echo out; echo err >&2; exit 3", shell=True)
    assert (failed["failed"], failed["rc"], failed["stdout"], failed["stderr"]) == (True, 3, "out", "err")
    assert run(argv=["no-such-program"])["failed"]

    assert lab.call("gpu_container_exec", name="me", command="touch /made", creates="/made", check_mode=True)["changed"]
    assert [run(command="touch /made", creates="/made")["changed"] for _attempt in range(2)] == [True, False]

    assert base64.b64decode(run(argv=["printf", r"\377\000a"])["stdout_base64"]) == b"\xff\0a"
    huge = run(command="yes | head -c 50000000; echo end", shell=True)
    assert huge["stdout_truncated"] and huge["stdout"].endswith("y\nend") and len(huge["stdout"]) <= 1 << 20
    assert run(command="wc -c", stdin="x" * 3_000_000)["stdout"] == "3000000"

    late = run(command="trap '' TERM; sleep 777 & setsid sleep 777 & sleep 777", shell=True, timeout=2)
    assert late["failed"] and late["timed_out"]
    lab.rig.wait_for(lambda: "sleep 777" not in lab.sh("me-1", "ps"), "the command's children to end", 60)

    lab.container("me", state="stopped")
    assert "me is stopped" in run(command="true")["msg"]
    assert "Its containers are: me" in lab.refused("gpu_container_exec", name="you", command="true")


def test_info_tells_spec_use_drift_and_history(lab):
    lab.call("gpu_volume", name="data", owner="ana")
    lab.container("me", image=BUSYBOX, gpus=1, volumes=["data:/data"], memory="1G")
    lab.container("me", gpus=2)
    lab.sh("me-1", "head -c 3000000 /dev/urandom | tee /big > /data/big")
    lab.rig.run("docker update --memory 512m --memory-swap 512m me-1; docker stop me-1; docker rename me-1 mine")
    info = lab.info("me")
    assert (info["spec"]["gpus"], info["spec"]["memory"], info["live_state"]) == (2, "1G", "stopped")
    assert info["disk_used"] >= 3_000_000
    assert info["drift"] == ["it is stopped in Docker", "it is named mine in Docker", "memory is 512M in Docker"]
    events = [(event["action"], event["version"], event["changes"]) for event in info["history"]]
    assert events == [("created", 0, ["created"]), ("changed", 1, ["gpus: 1 -> 2"])]
    (volume,) = lab.call("gpu_volume_info")["volumes"]
    assert (volume["owner"], volume["containers"], volume["history"][0]["action"]) == ("ana", ["me"], "created")
    assert volume["used"] >= 3_000_000

    assert lab.container("me")["docker_name"] == "me-1"
    assert lab.info("me")["drift"] == [] and lab.in_docker() == {"me-1": "running"}
    assert lab.call("gpu_container_info", name="you")["containers"] == []
