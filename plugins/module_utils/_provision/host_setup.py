"""The gpu_host role: the modules' libraries, their configuration and their directory."""

from __future__ import annotations

import importlib.util
import os
import re
import stat
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from .._model.errors import LabError
from .._system.files import read_document
from . import daemon_config, host_command, machine, packages, paths, reserved_ports
from .commands import attempt, last_words, run
from .report import Report

CONFIG = "/etc/gpulab/config.json"
_VENV = "/opt/gpulab/venv"
_INSTALLED = f"{_VENV}/requirements.txt"  # Written last, so that it marks a finished install.
_PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"
_SITE_PACKAGES = f"{_VENV}/lib/{_PYTHON}/site-packages"
_MODES = {"/etc/gpulab": 0o755, "/var/lib/gpulab": 0o700}


def plan_config(given: Mapping[str, Any], current: Mapping[str, Any] | None, report: Report) -> dict[str, Any]:
    if not 1024 <= given["first_port"] <= given["last_port"] <= 65535:
        report.refuse(
            f"gpu_host_first_port to gpu_host_last_port is {given['first_port']} to {given['last_port']}. "
            "Give a rising range within 1024 to 65535."
        )
    if not re.fullmatch(r"[^/\s]+", given["name"]):
        report.refuse(f"gpu_host_name is {given['name']!r}. Give a name without slashes or spaces.")
    if not given["docker_host"].startswith("unix:///"):
        report.refuse(
            f"gpu_host_docker_host is {given['docker_host']!r}. The modules work on Docker's files, so give this "
            "host's own socket, such as unix:///var/run/docker.sock."
        )
    for path in given["allowed_mounts"]:
        if not path.startswith("/"):
            report.refuse(f"gpu_host_allowed_mounts has {path!r}. Give an absolute path.")
    known_as = (current or {}).get("host", given["name"])
    if known_as != given["name"]:
        report.refuse(
            f"This host's records are kept under the name {known_as}, and would not be found as {given['name']}. "
            f"Set gpu_host_name: {known_as} for it. If it has no containers or volumes, remove {CONFIG} instead."
        )
    copied = ("address", "docker_host", "first_port", "last_port", "allowed_mounts")
    return {"format": 1, "host": given["name"], **{key: given[key] for key in copied}}


def pip_environment(index_url: str, find_links: str) -> dict[str, str]:
    """Not arguments, because an address may hold a password and anyone can read a command line."""
    environment = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1", "PIP_NO_CACHE_DIR": "1"}
    if index_url:
        environment["PIP_INDEX_URL"] = index_url
    if find_links:
        environment["PIP_FIND_LINKS"] = find_links
        if not index_url:
            environment["PIP_NO_INDEX"] = "1"
    return environment


def provision(given: Mapping[str, Any], report: Report, dry: bool) -> dict[str, Any]:
    distribution = machine.check(report)
    config = plan_config(given, read_document(CONFIG), report)
    timer = host_command.plan_timer(given, report)
    requirements = "".join(f"{line}\n" for line in given["requirements"])
    install = paths.read(_INSTALLED) != requirements or not _are_present(given["requirements"])
    if install and given["pip_find_links"].startswith("/") and not os.path.isdir(given["pip_find_links"]):
        report.refuse(f"gpu_host_pip_find_links {given['pip_find_links']} is not a directory on this host. Create it.")
    report.stop_if_refused()

    if install:
        report.change(f"install {', '.join(given['requirements'])} in {_VENV}")
        if not dry:
            _make_venv(distribution)
            _pip_install(given["requirements"], pip_environment(given["pip_index_url"], given["pip_find_links"]))
            paths.put(_INSTALLED, requirements)
    for directory, mode in _MODES.items():
        if not os.path.isdir(directory) or stat.S_IMODE(os.stat(directory).st_mode) != mode:
            report.change(f"make the directory {directory} with mode {mode:04o}")
            if not dry:
                os.makedirs(directory, mode, exist_ok=True)
                os.chmod(directory, mode)
    reserved_ports.reserve(given["first_port"], given["last_port"], report, dry)
    current = daemon_config.parse(paths.read(CONFIG), CONFIG)
    if current != config:
        report.change(f"set {', '.join(daemon_config.changed_keys(current, config))} in {CONFIG}")
        if not dry:
            paths.put(CONFIG, daemon_config.render(config))
    if given["code"]:
        host_command.install_code(given["code"], report, dry)
        host_command.install_timer(timer, report, dry)
    return {}


def _are_present(requirements: Sequence[str]) -> bool:
    """False too after an upgrade of the distribution, whose new Python looks in another directory."""
    present = {entry.split("-")[0].lower() for entry in paths.entries(_SITE_PACKAGES) if entry.endswith(".dist-info")}
    return all(re.split(r"[^\w-]", line)[0].replace("-", "_").lower() in present for line in requirements)


def _make_venv(distribution: machine.Distribution) -> None:
    if os.path.isdir(f"{_SITE_PACKAGES}/pip") and os.path.exists(f"{_VENV}/bin/pip"):
        return
    if distribution.family == "debian" and importlib.util.find_spec("ensurepip") is None:
        packages.refresh(distribution)
        packages.install(distribution, [f"{_PYTHON}-venv"])
    run(sys.executable, "-m", "venv", "--clear", _VENV)


def _pip_install(requirements: Sequence[str], environment: Mapping[str, str]) -> None:
    paths.put(_INSTALLED, None)
    result = attempt(f"{_VENV}/bin/python", "-m", "pip", "install", "--quiet", *requirements, env=environment)
    if result.returncode:
        raise LabError(
            f"Cannot install the Python libraries in {_VENV}. Behind a mirror, set gpu_host_pip_index_url or "
            f"gpu_host_pip_find_links. pip said: {last_words(result)}"
        )
