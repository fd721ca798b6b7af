"""What the tests of the fleet share."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

from shared.rig import Rig

FILES = Path(__file__).parents[1] / "files"
BUSYBOX, DEBIAN = "gpulab-test/busybox", "gpulab-test/debian"


def ok(result: dict[str, Any]) -> dict[str, Any]:
    assert not result.get("failed"), result
    return result


def refusal(result: dict[str, Any]) -> str:
    assert result.get("failed"), result
    return result["msg"]


def container(rig: Rig, host: str, name: str, **options: Any) -> dict[str, Any]:
    return ok(rig.module("gpu_container", {"name": name, **options}, host))["container"]


def view(rig: Rig) -> dict[str, Any]:
    return json.loads(rig.out("gpulab status --json"))


def containers(rig: Rig) -> dict[str, dict[str, Any]]:
    found = [{**item, "host": host["name"]} for host in view(rig)["hosts"] for item in host["containers"]]
    assert len({item["name"] for item in found}) == len(found), found
    return {item["name"]: item for item in found}


def clear(rig: Rig, host: str) -> None:
    rig.run("fake-gpu reset", host)
    (mine,) = (item for item in view(rig)["hosts"] if item["name"] == host)
    gone = {
        kind: [{"name": item["name"], "state": "absent"} for item in mine[kind]] for kind in ("containers", "volumes")
    }
    ok(rig.module("gpu_roster", {**gone, "out_of_service": False, "gpus_out_of_service": []}, host))


def etcd_delete(rig: Rig, prefix: str) -> None:
    script = f"""import sys; sys.path.insert(0, "/opt/gpulab/lib/current")
from gpulab._system import config, etcd
etcd.Etcd(config.load_config({{}})).commit({{}}, {{{prefix!r}: None}})"""
    rig.run("python3 -", stdin=script)


def public_key(directory: Path) -> str:
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(directory / "key")], check=True)
    return (directory / "key.pub").read_text().strip()


def log_in(rig: Rig, directory: Path, login: dict[str, Any], host_key: str) -> str:
    """What an interactive login prints. It fails unless the container shows this host key."""
    (directory / "known").write_text(f"[{login['host']}]:{login['port']} {host_key}\n")
    options = [f"UserKnownHostsFile={directory / 'known'}", "StrictHostKeyChecking=yes", "BatchMode=yes"]
    command = ["ssh", "-F", "/dev/null", "-tt", "-i", str(directory / "key"), "-p", str(login["port"])]
    command += [*(f"-o{option}" for option in options), f"root@{login['host']}"]
    done = subprocess.run(command, input="exit 0\n", capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode == 0, done.stderr
    return " ".join(done.stdout.split())
