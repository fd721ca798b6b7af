"""A guest with VFs and its containers, as the RDMA scenarios see them."""

from __future__ import annotations

import json
import re
import shlex
from typing import Any

import yaml

from .rig import Rig

API = "curl -sS --fail-with-body --unix-socket /run/docker.sock http://localhost"
CLAIMS = "/gpulab/v1/hosts/lab1/state/claims/"


class Lab:
    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.containers: dict[str, Any] = {item["name"]: item for item in self.call("gpu_container_info")["containers"]}
        self.variables = yaml.safe_load((rig.dir / "group_vars/gpu_hosts.yml").read_text())
        self.vfs: list[dict[str, Any]] = self.facts()["vfs"]

    def call(self, module: str, **options: Any) -> dict[str, Any]:
        result = self.rig.module(module, options)
        assert not result.get("failed"), result
        return result

    def facts(self) -> dict[str, Any]:
        return dict(self.call("gpu_facts")["ansible_facts"]["gpulab"])

    def change(self, name: str, **options: Any) -> dict[str, Any]:
        self.containers[name] = self.call("gpu_container", name=name, **options)["container"]
        return dict(self.containers[name])

    def api(self, name: str, action: str) -> str:
        """The shell command for a call to Docker. Under emulation, curl starts much sooner than Docker's client."""
        method = "GET" if action == "json" else "POST"
        return f"{API}/containers/{self.containers[name]['docker_name']}/{action} -X {method}"

    def inspect(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.rig.out(self.api(name, "json"))))

    def inside(self, name: str, script: str) -> str:
        """The shell command that runs a script in a container."""
        return f"docker exec {self.containers[name]['docker_name']} sh -ec {shlex.quote(script)}"

    def claims(self) -> dict[str, str]:
        lines = self.rig.out(f"gpulab-etcdctl get --prefix {CLAIMS}").splitlines()
        return {key.removeprefix(CLAIMS): json.loads(value)["container"] for key, value in zip(lines[::2], lines[1::2])}

    def assert_was_ready(self, name: str) -> None:
        """By what the container's first command saw, which it serves on its published port."""
        container = self.containers[name]
        fetch = f"curl -fs --max-time 60 http://{self.rig.addresses['lab1']}:{container['ports']['8080/tcp']}/"
        seen = self.rig.wait_for(lambda: self.rig.out(fetch, check=False), f"the port of {name}")
        assert container["vfs"]
        assert set(re.findall(r"rdma\d+", seen)) == {vf["interface"] for vf in container["vfs"]}
        for table, vf in enumerate(container["vfs"], start=100):
            device, address = vf["interface"], vf["address"]
            for expected in (
                rf"{device}\s+inet {address}/24",
                rf"{device}: <.*LOWER_UP.*> mtu 2000 .* link/ether {vf['mac']}",
                rf"from {address} lookup {table}",
                rf"default via 10.71.0.1 dev {device}\s+table {table}",
                rf"10.72.0.0/16 via 10.71.0.1 dev {device}",
            ):
                assert re.search(expected, seen), f"{expected} is not in\n{seen}"
        assert re.search(r"^default via 172\.17\.0\.1 dev eth0\s*$", seen, re.MULTILINE), seen

    def at_home(self) -> set[str]:
        """The VFs that are on the host under their own name and MAC, down, and with no address."""
        links = {link["ifname"]: link for link in json.loads(self.rig.out("ip -json address"))}
        return {
            vf["pci_address"]
            for vf in self.vfs
            if (link := links.get(vf["name"]))
            and (link["address"], link["addr_info"], "UP" in link["flags"]) == (vf["mac"], [], False)
        }

    def wait_until_only_away(self, *names: str) -> None:
        away = {vf["pci_address"] for name in names for vf in self.containers[name]["vfs"]}
        expected = {vf["pci_address"] for vf in self.vfs} - away
        self.rig.wait_for(lambda: self.at_home() == expected, "the VFs to come home")
