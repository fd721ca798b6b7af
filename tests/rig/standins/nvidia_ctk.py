"""Stands in for nvidia-ctk. An option that it does not know is an error."""

from __future__ import annotations

import argparse
import json
import os
import re
import stat
import subprocess
import sys
from pathlib import Path
from typing import Any

VERSION = "@VERSION@"
KIND = "nvidia.com/gpu"
STATE = Path("/var/lib/fake-gpu")
CDI_HOOK = "/usr/bin/nvidia-cdi-hook"


def driver_state() -> dict[str, Any]:
    state: dict[str, Any] = {"driver": "absent"}
    if (STATE / "state.json").exists():
        state = json.loads((STATE / "state.json").read_text())
    if state["driver"] == "absent":
        sys.exit('level=error msg="failed to initialize NVML: Driver Not Loaded"')
    return state


def control_nodes(state: dict[str, Any]) -> list[str]:
    return [path for path in state["nodes"] if not path[-1].isdigit()]


def replace_file(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_text(text)
    partial.replace(path)


def yaml_lines(value: Any) -> list[str]:
    """Block YAML as the real tool lays it out: sorted keys, and quotes only around numbers."""
    if isinstance(value, str):
        return [f'"{value}"' if value.isdigit() else value]
    if isinstance(value, list):
        return [("  " if number else "- ") + line for item in value for number, line in enumerate(yaml_lines(item))]
    lines = []
    for key, item in sorted(value.items()):
        if isinstance(item, str):
            lines.append(f"{key}: {yaml_lines(item)[0]}")
        else:
            lines += [f"{key}:", *(("  " if isinstance(item, dict) else "") + line for line in yaml_lines(item))]
    return lines


def runtime_configure(options: argparse.Namespace) -> None:
    path = Path(options.config)
    config = json.loads(path.read_text() or "{}") if path.exists() else {}
    config.setdefault("runtimes", {})["nvidia"] = {"args": [], "path": "nvidia-container-runtime"}
    if options.set_as_default:
        config["default-runtime"] = "nvidia"
    if options.enable_cdi:
        config.setdefault("features", {})["cdi"] = True
    text = json.dumps(config, indent=4, sort_keys=True)
    if options.dry_run:
        print(text)
    else:
        replace_file(path, text)


def cdi_generate(options: argparse.Namespace) -> None:
    state = driver_state()
    probe = subprocess.run(["/usr/bin/nvidia-smi", "-L"], capture_output=True, text=True, check=False)
    if probe.returncode != 0:
        sys.exit(f'level=error msg="failed to generate CDI spec: {probe.stdout.strip().splitlines()[-1]}"')

    def device(name: str, cards: list[dict[str, Any]]) -> dict[str, Any]:
        nodes = [{"path": f"/dev/nvidia{card['minor']}"} for card in cards]
        return {"name": name, "containerEdits": {"deviceNodes": nodes}}

    def mount(source: object, target: object) -> dict[str, Any]:
        return {"hostPath": str(source), "containerPath": str(target), "options": ["ro", "nosuid", "nodev", "bind"]}

    devices = [
        device({"index": str(index), "type-index": f"gpu{index}", "uuid": card["uuid"]}[strategy], [card])
        for strategy in options.device_name_strategy or ["index", "uuid"]
        for index, card in enumerate(state["cards"])
    ]
    libraries = [Path(path) for path in state["libraries"]]
    links = [f"{path.name}::{str(path).partition('.so.')[0]}.so.1" for path in libraries]
    links.append(f"libcuda.so.1::{libraries[0].parent}/libcuda.so")
    hook = ["nvidia-cdi-hook", "create-symlinks", *(word for link in links for word in ("--link", link))]
    spec = {
        "cdiVersion": "0.5.0",
        "kind": KIND,
        "devices": [*devices, device("all", state["cards"])],
        "containerEdits": {
            "deviceNodes": [{"path": path} for path in control_nodes(state)],
            "env": ["NVIDIA_VISIBLE_DEVICES=void"],
            "hooks": [{"hookName": "createContainer", "path": CDI_HOOK, "args": hook}],
            "mounts": [
                *(mount(path, path) for path in ["/usr/bin/nvidia-smi", *libraries]),
                mount(STATE, "/dev/.fake-gpu"),
            ],
        },
    }
    as_json = options.format == "json" or options.output.endswith(".json")
    text = json.dumps(spec) if as_json else "\n".join(["---", *yaml_lines(spec), ""])
    if not options.output:
        print(text, end="")
    elif options.output.endswith((".json", ".yaml")):
        replace_file(Path(options.output), text)
    else:
        replace_file(Path(f"{options.output}.{options.format}"), text)


def cdi_list(options: argparse.Namespace) -> None:
    names: set[str] = set()
    for directory in options.spec_dir or ["/etc/cdi", "/var/run/cdi"]:
        for path in Path(directory).glob("*"):
            if path.suffix in (".json", ".yaml") and KIND in path.read_text():
                names.update(re.findall(r'\bname"?: "?([\w-]+)', path.read_text()))
    print(f'level=info msg="Found {len(names)} CDI devices"', file=sys.stderr)
    for name in sorted(names):
        print(f"{KIND}={name}")


def create_device_nodes(options: argparse.Namespace) -> None:
    state = driver_state()
    for path in control_nodes(state) if options.control_devices else []:
        if not os.path.exists(path):
            os.mknod(path, stat.S_IFCHR, os.makedev(*state["nodes"][path]))
            os.chmod(path, 0o666)


def create_dev_char_symlinks(options: argparse.Namespace) -> None:
    os.makedirs("/dev/char", exist_ok=True)
    for path, (major, minor) in driver_state()["nodes"].items():
        if (options.create_all or os.path.exists(path)) and not os.path.lexists(f"/dev/char/{major}:{minor}"):
            os.symlink(path, f"/dev/char/{major}:{minor}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="nvidia-ctk", description=__doc__)
    parser.add_argument("--version", action="version", version=f"NVIDIA Container Toolkit CLI version {VERSION}")
    parser.add_argument("--quiet", action="store_true")
    top = parser.add_subparsers(required=True)
    groups = {name: top.add_parser(name).add_subparsers(required=True) for name in ("runtime", "cdi", "system")}

    def command(group: str, name: str, function: object, *switches: str) -> argparse.ArgumentParser:
        sub = groups[group].add_parser(name, allow_abbrev=False)
        sub.set_defaults(function=function)
        for switch in switches:
            sub.add_argument(*switch.split(), action="store_true")
        return sub

    switches = ("--dry-run", "--set-as-default --nvidia-set-as-default", "--enable-cdi --cdi.enabled")
    configure = command("runtime", "configure", runtime_configure, *switches)
    configure.add_argument("--runtime", choices=["docker"])
    configure.add_argument("--config", default="/etc/docker/daemon.json")
    generate = command("cdi", "generate", cdi_generate)
    generate.add_argument("--output", default="")
    generate.add_argument("--format", choices=["json", "yaml"], default="yaml")
    generate.add_argument("--device-name-strategy", action="append", choices=["index", "type-index", "uuid"])
    command("cdi", "list", cdi_list).add_argument("--spec-dir", action="append")
    command("system", "create-device-nodes", create_device_nodes, "--control-devices", "--load-kernel-modules")
    command("system", "create-dev-char-symlinks", create_dev_char_symlinks, "--create-all", "--load-kernel-modules")
    options = parser.parse_args()
    options.function(options)


if __name__ == "__main__":
    main()
