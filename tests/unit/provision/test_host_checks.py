"""The driver, the distribution, mounts, and the roles' variables as people type them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pytest
import yaml
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import LabError
from ansible_collections.gpulab.core.plugins.module_utils._provision import (
    disks,
    docker_install,
    docker_settings,
    driver,
    host_setup,
    machine,
    storage,
    toolkit_packages,
)
from ansible_collections.gpulab.core.plugins.module_utils._provision.commands import NOT_FOUND, TIMED_OUT, attempt
from ansible_collections.gpulab.core.plugins.module_utils._provision.dockerd import Daemon
from ansible_collections.gpulab.core.plugins.module_utils._provision.report import Report

ROLES = Path(__file__).resolve().parents[3] / "roles"
UBUNTU = machine.Distribution("ubuntu", "24.04", "debian")
ROCKY = machine.Distribution("rocky", "9.4", "el")
ONE_GPU = "GPU 0: NVIDIA A100 (UUID: GPU-1)"


def defaults(role: str) -> dict[str, Any]:
    variables = yaml.safe_load((ROLES / role / "defaults/main.yml").read_text())
    return {name.removeprefix(f"{role}_"): value for name, value in variables.items()}


@pytest.mark.parametrize("role", ["docker_xfs", "nvidia_container_toolkit", "gpu_host"])
def test_a_role_documents_its_defaults_and_its_preflight_checks_what_it_runs(role: str) -> None:
    options = yaml.safe_load((ROLES / role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"][
        "options"
    ]
    documented = {name.removeprefix(f"{role}_"): option.get("default") for name, option in options.items()}
    assert documented == {name: None if "{{" in str(value) else value for name, value in defaults(role).items()}

    (main,), (preflight,) = (
        yaml.safe_load((ROLES / role / f"tasks/{n}.yml").read_text()) for n in ("main", "preflight")
    )
    (module,) = (key for key in main if key.startswith("gpulab.core."))
    assert preflight[module] == main[module]
    assert all(main[module][name] == f"{{{{ {role}_{name} }}}}" for name in documented)


@pytest.mark.parametrize(
    ("seen", "words"),
    [
        (driver.Driver(2, NOT_FOUND, ""), "ubuntu-drivers install"),
        (driver.Driver(2, 9, "NVIDIA-SMI has failed"), "dkms status"),
        (driver.Driver(2, 18, "Failed to initialize NVML: Driver/library version mismatch"), "Reboot the host"),
        (driver.Driver(2, TIMED_OUT, "no answer"), "hangs"),
    ],
)
def test_a_broken_driver_is_never_taken_for_no_gpus(seen: driver.Driver, words: str) -> None:
    report = Report()
    assert driver.has_gpus(seen, UBUNTU, report)
    assert words in report.problems[0]


@pytest.mark.parametrize(
    ("seen", "has_gpus", "warnings"),
    [
        (driver.Driver(0, NOT_FOUND, ""), False, 0),
        (driver.Driver(0, 9, "NVIDIA-SMI has failed"), False, 1),
        (driver.Driver(1, 0, f"{ONE_GPU}\n  MIG 1g.5gb Device 0: (UUID: MIG-1)"), True, 0),
        (driver.Driver(2, 0, ONE_GPU), True, 1),
    ],
)
def test_hosts_that_may_go_on(seen: driver.Driver, has_gpus: bool, warnings: int) -> None:
    report = Report()
    assert driver.has_gpus(seen, ROCKY, report) == has_gpus
    assert (report.problems, len(report.warnings)) == ([], warnings)


def test_only_nvidia_gpus_that_no_virtual_machine_has_are_counted(tmp_path: Path) -> None:
    functions = [
        ("0x10de", "0x030200", "nvidia"),
        ("0x10de", "0x030000", ""),
        ("0x10de", "0x030200", "vfio-pci"),
        ("0x10de", "0x040300", "snd_hda_intel"),
        ("0x1a03", "0x030000", "ast"),
    ]
    for number, (vendor, kind, bound) in enumerate(functions):
        function = tmp_path / str(number)
        function.mkdir()
        (function / "vendor").write_text(f"{vendor}\n")
        (function / "class").write_text(f"{kind}\n")
        if bound:
            (function / "driver").symlink_to(f"../drivers/{bound}")
    assert driver.cards_on_bus(str(tmp_path)) == 2


def test_a_command_that_hangs_or_is_missing_has_a_status() -> None:
    assert attempt("sleep", "600", timeout=0.1).returncode == TIMED_OUT
    assert attempt("no-such-command").returncode == NOT_FOUND


@pytest.mark.parametrize(
    ("text", "family", "supported"),
    [
        ('ID=debian\nVERSION_ID="13"', "debian", True),
        ("ID=debian", "debian", False),
        ('ID=ubuntu\nID_LIKE=debian\nVERSION_ID="22.04"', "debian", True),
        ('ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.4"', "el", True),
        ('ID="rhel"\nID_LIKE="fedora"\nVERSION_ID="8.10"', "el", False),
        ("ID=arch", "", False),
    ],
)
def test_distributions(text: str, family: str, supported: bool) -> None:
    distribution = machine.parse_os_release(text)
    assert (distribution.family, distribution.supported) == (family, supported)


def test_each_family_gets_its_own_docker() -> None:
    settings = docker_settings.DockerSettings()
    assert docker_install.missing(settings, UBUNTU, Daemon(), xfs=False)[0] == "docker.io"
    assert docker_install.missing(settings, ROCKY, Daemon(), xfs=False)[0] == "docker-ce"


def test_the_mount_under_a_path_is_found_through_dockers_bind_mount() -> None:
    mounts = disks.parse_mountinfo(
        "1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
        "2 1 8:16 / /big\\040disk rw - xfs /dev/sdb rw,inode64,prjquota\n"
        "3 2 8:16 /docker /big\\040disk/docker rw - xfs /dev/sdb rw,inode64,prjquota\n"
        "4 1 8:32 / /accounted rw - xfs /dev/sdc rw,pqnoenforce\n"
    )
    assert disks.containing(mounts, "/big disk/docker") == disks.Mount("/big disk", "8:16", "xfs", "/dev/sdb", True)
    assert disks.containing(mounts, "/big disk2").point == "/"
    assert not disks.containing(mounts, "/accounted/docker").quotas


def test_mount_units() -> None:
    assert "AssertPathExists=/var/x.img\n" in storage.unit_text("/var/x.img", "/x", quotas=True)
    assert "Options=loop,prjquota,nofail\n" in storage.unit_text("/var/x.img", "/x", quotas=True)
    assert "Options=prjquota,nofail\n" in storage.unit_text("/dev/disk/by-uuid/1", "/x", quotas=True)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"image_size": "20"}, "docker_xfs_image_size: 20 has no unit"),
        ({"mount_point": "docker"}, "absolute path"),
        ({"mount_point": ""}, "absolute path"),
        ({"image_path": "/big disk/x.img"}, "absolute path"),
        ({"device": "sdb"}, "full path"),
        ({"device": "/dev/sdb", "existing_mount": "/data"}, "both set"),
        ({"device": "/dev/sdb", "wipe_device": "True"}, "same path in both"),
        ({"daemon_options": {"data-root": "/x"}}, "docker_xfs_mount_point"),
        ({"daemon_options": {"features": {"containerd-snapshotter": True}}}, "docker_xfs_image_store"),
    ],
)
def test_bad_docker_variables(given: dict[str, Any], words: str) -> None:
    report = Report()
    docker_settings.parse({**defaults("docker_xfs"), **given}, report)
    (problem,) = report.problems
    assert words in problem


def test_every_bad_host_variable_is_listed() -> None:
    report = Report()
    given = {"name": "a/b", "last_port": 70000, "docker_host": "tcp://lab2:2375", "allowed_mounts": ["etc"]}
    host_setup.plan_config({**defaults("gpu_host"), **given}, None, report)
    assert len(report.problems) == len(given)


def test_wheels_alone_mean_no_index() -> None:
    assert "PIP_NO_INDEX" in host_setup.pip_environment("", "/wheels")
    assert "PIP_NO_INDEX" not in host_setup.pip_environment("https://index.example", "/wheels")


@pytest.mark.parametrize(
    ("typed", "meant"), [("", ""), ("1.17.8", "1.17.8-1"), ("v1.17.8-2", "1.17.8-2"), ("1.18.0~rc.1", "1.18.0~rc.1-1")]
)
def test_toolkit_versions(typed: str, meant: str) -> None:
    assert toolkit_packages.full_version(typed) == meant


@pytest.mark.parametrize("typed", ["1.17", "latest", "1.17.*"])
def test_a_partial_toolkit_version_is_refused(typed: str) -> None:
    with pytest.raises(LabError, match="whole version"):
        toolkit_packages.full_version(typed)
