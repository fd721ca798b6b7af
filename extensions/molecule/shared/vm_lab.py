"""The container `mankind` and its volume `data`, as the VM scenarios see them, and the checks that those share."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .rig import COMMAND_SECONDS, Rig

NAME = "mankind"
MIB = 1 << 20
_END = "-- end, status"
# Only built-in commands, so it is the shell itself that writes. It gives up at 128 MiB.
_FILL = """
chunk=$(printf '%65535s' ''); n=0
while [ $n -lt 2048 ] && echo "$chunk" >> {path}; do n=$((n + 1)); done
"""


class Shell:
    """One process in a container, which stays for as long as the container runs."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin
        assert process.stdout
        self._input, self._output = process.stdin, process.stdout

    def out(self, script: str) -> str:
        self._input.write(f'{{ {script}\n}} 2>&1; printf "\\n%s %s\\n" "{_END}" $?\n')
        self._input.flush()
        said = ""
        for line in self._output:
            if line.startswith(_END):
                assert line.split()[-1] == "0", f"`{script}` failed: {said}"
                return said.strip()
            said += line
        raise AssertionError(f"the shell in the container has ended: {said}")

    def fill(self, path: str) -> int:
        """Append to a file until the disk refuses, and return the file's size."""
        complaint = self.out(_FILL.format(path=path))
        assert "No space left" in complaint or "quota exceeded" in complaint, f"{path} met no limit. {complaint}"
        return int(self.out(f"stat -c %s {path}"))

    def df(self, path: str) -> int:
        return int(self.out(f"df -Pk {path}").splitlines()[-1].split()[1]) * 1024

    def assert_limited(self, directory: str, limit: int) -> None:
        """Leaves the disk as it was."""
        assert self.df(directory) == limit
        assert 0 < self.fill(f"{directory}/filler") <= limit
        self.out(f"rm {directory}/filler")

    def openable_cards(self) -> set[str]:
        """The device nodes of cards that the container's control group lets it open."""
        return set(self.out("for node in /dev/nvidia[0-9]*; do ! (: <$node) 2>/dev/null || echo $node; done").split())

    def assert_uses(self, container: dict[str, Any]) -> None:
        assert container["gpus"]
        assert self.openable_cards() == {f"/dev/nvidia{gpu['index']}" for gpu in container["gpus"]}
        listed = self.out("nvidia-smi -L")
        assert all(gpu["uuid"] in listed for gpu in container["gpus"])


class Lab:
    def __init__(self, rig: Rig, host: str = "lab1") -> None:
        self.rig, self.host = rig, host
        self.container: dict[str, Any] = self.call("gpu_container_info", name=NAME)["containers"][0]

    def call(self, module: str, **options: Any) -> dict[str, Any]:
        result = self.rig.module(module, options, self.host)
        assert not result.get("failed"), result
        return result

    def refusal(self, module: str, **options: Any) -> str:
        result = self.rig.module(module, options, self.host)
        assert result.get("failed"), result
        return str(result["msg"])

    def change(self, **options: Any) -> dict[str, Any]:
        result = self.call("gpu_container", name=NAME, **options)
        self.container = result["container"]
        return self.container

    def inspect(self) -> dict[str, Any]:
        return dict(self.docker(f"containers/{self.container['docker_name']}/json"))

    def docker(self, path: str) -> Any:
        """Under emulation, curl starts much sooner than Docker's own client."""
        return json.loads(self.rig.out(f"curl -fsS --unix-socket /run/docker.sock http://localhost/{path}", self.host))

    @contextmanager
    def shell(self, docker_name: str = "") -> Iterator[Shell]:
        enter = ["docker", "exec", "-i", docker_name or self.container["docker_name"], "sh"]
        command = ["timeout", str(COMMAND_SECONDS), str(self.rig.program), "exec", str(self.rig.dir), self.host, *enter]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True) as process:
            yield Shell(process)


def check_system_disk_grows_live(lab: Lab, old: int, new: int) -> None:
    version = lab.container["version"]
    with lab.shell() as shell:
        assert shell.df("/") == old
        assert 0 < shell.fill("/root/growing") <= old

        grown = lab.change(disk_size=f"{new // MIB}M")

        assert (grown["version"], grown["disk_size"], grown["disk_enforced"]) == (version, new, True)
        assert shell.df("/") == new
        assert old < shell.fill("/root/growing") <= new
        shell.out("rm /root/growing")


def check_gpu_change_keeps_files_and_limit(lab: Lab) -> None:
    before = lab.container
    with lab.shell() as shell:
        digest = shell.out("mkdir /root/work && head -c 1048576 /dev/urandom > /root/work/a && md5sum < /root/work/a")

    after = lab.change(gpus=len(before["gpus"]) + 1)

    assert after["version"] == before["version"] + 1
    with lab.shell() as shell:
        shell.assert_uses(after)
        assert shell.out("md5sum < /root/work/a") == digest
        # Each of these fails if the overlay's directories, or old and new files, are in different projects.
        shell.out("echo '# changed' >> /etc/group && rm /bin/yes && ln /root/work/a /tmp/a && rm -r /tmp/a /root/work")
        shell.assert_limited("/", before["disk_size"])


def check_cards_survive_reload_and_memory_change(lab: Lab) -> None:
    info = lab.docker("info")
    assert (info["CgroupDriver"], info["CgroupVersion"]) == ("systemd", "2")
    with lab.shell() as shell:
        shell.assert_uses(lab.container)

        lab.rig.run("systemctl daemon-reload")
        shell.assert_uses(lab.container)

        lab.change(memory="384M")
        assert int(shell.out("cat /sys/fs/cgroup/memory.max")) == 384 * MIB
        shell.assert_uses(lab.container)

        lab.rig.run("systemctl daemon-reload")
        shell.assert_uses(lab.container)


def check_reboot_without_etcd(lab: Lab) -> None:
    rig, container = lab.rig, lab.container
    with lab.shell() as shell:
        volume_size = shell.df("/data")
        shell.out("echo served > /data/index.html && echo kept > /root/note")
    boot = rig.out("cat /proc/sys/kernel/random/boot_id")
    rig.run("systemctl disable --no-reload gpulab-etcd")

    rig.control("reboot", "lab1")

    assert rig.out("cat /proc/sys/kernel/random/boot_id") != boot
    url = f"http://{rig.addresses['lab1']}:{container['ports']['8080/tcp']}/"
    assert (
        rig.wait_for(lambda: rig.out(f"curl -fs --max-time 60 {url}", check=False), "the container's port") == "served"
    )
    with lab.shell() as shell:
        assert shell.out("cat /root/note") == "kept"
        shell.assert_uses(container)
        assert int(shell.out("cat /sys/fs/cgroup/memory.max")) == container["memory"]
        shell.assert_limited("/", container["disk_size"])
        shell.assert_limited("/data", volume_size)
    assert rig.out("pgrep -cx etcd", check=False) == "0"
    rig.run("systemctl enable --no-reload --now gpulab-etcd")
