"""One test host, as the scenarios of the provisioning roles look at it."""

from __future__ import annotations

import json
import tempfile
import uuid
from dataclasses import dataclass
from typing import Any

import yaml

from .rig import Rig

HOME = "/var/lib/docker-xfs"
DAEMON_JSON = "/etc/docker/daemon.json"


@dataclass(frozen=True)
class Server:
    rig: Rig
    name: str

    def sh(self, command: str, stdin: str | None = None) -> str:
        return self.rig.out(f"set -e\n{command}", self.name, stdin)

    def succeeds(self, command: str) -> bool:
        return self.rig.run(command, self.name, check=False).returncode == 0

    def attempt(self, module: str, check_mode: bool = False, **args: Any) -> dict[str, Any]:
        return self.rig.module(module, args, self.name, check_mode=check_mode)

    def apply(self, module: str, check_mode: bool = False, **args: Any) -> dict[str, Any]:
        result = self.attempt(module, check_mode, **args)
        assert not result.get("failed"), result["msg"]
        return result

    def refusal(self, module: str, **args: Any) -> str:
        result = self.attempt(module, **args)
        assert result.get("failed"), result
        return str(result["msg"])

    def info(self, field: str) -> str:
        return self.sh(f"docker info --format '{{{{{field}}}}}'")

    def daemon_json(self) -> Any:
        return json.loads(self.sh(f"cat {DAEMON_JSON}"))

    def processes(self, container: str) -> tuple[str, str]:
        """Differs after any restart of Docker or of the container."""
        state = self.sh(f"docker inspect --format '{{{{.State.Running}}}} {{{{.State.StartedAt}}}}' {container}")
        assert state.startswith("true"), f"{container} does not run"
        return self.sh("systemctl show --value --property InvocationID docker"), state

    def configuration(self) -> str:
        """Differs after any change to the places that the roles write to."""
        listing = "find /etc /opt /usr/local /var/lib /run/systemd/system -xdev \\( -path /var/lib/systemd -o -path"
        return self.sh(f"{listing} /opt/rig \\) -prune -o ! -type d -printf '%p %s %T@\\n' | sort")

    def provision_alone(self, variables: dict[str, Any], *args: str) -> str:
        """Run the whole playbook on a lab of only this host. Returns its output on one line."""
        inventory = yaml.safe_load((self.rig.dir / "inventory.yml").read_text())
        group = inventory["all"]["children"]["gpu_hosts"]
        group["hosts"] = {self.name: group["hosts"][self.name]}
        with tempfile.NamedTemporaryFile("w", suffix=".yml") as file:
            yaml.safe_dump(inventory, file)
            file.flush()
            return " ".join(self.rig.playbook("provision", variables, ["-i", file.name, *args]).stdout.split())

    def install_docker(self, daemon_json: dict[str, Any]) -> None:
        """As an admin did before this collection came."""
        self.sh(f"mkdir -p /etc/docker; cat > {DAEMON_JSON}", json.dumps(daemon_json))
        self.sh(
            "apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends"
            " docker.io docker-cli; systemctl start docker; load-test-images busybox"
        )

    def new_disk(self) -> str:
        """A blank block device. It is attached only while a process of this host holds it, so it cannot leak."""
        name = f"disk-{uuid.uuid4().hex}"
        return self.sh(
            f"""truncate -s 600M /var/tmp/{name}
            device=$(losetup --find --show /var/tmp/{name})
            systemd-run --quiet --unit {name} --service-type exec -p StandardInput=file:$device sleep infinity
            losetup --detach $device
            echo $device"""
        )


def warnings(result: dict[str, Any]) -> str:
    return json.dumps(result.get("warnings", []))
