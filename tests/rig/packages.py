"""The Debian packages and Python wheels that test hosts may install, fetched with the machine's own settings."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from .cache import cached
from .shell import CHECKOUT, VENV, run, write

PYTHON_OF_SUITE = {"bookworm": "3.11", "trixie": "3.13"}
SUITES = tuple(PYTHON_OF_SUITE)
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

# Everything a test host or a container can install. Dependencies are added.
OFFERED = """
    acl apt attr busybox-static ca-certificates curl dbus docker.io e2fsprogs etcd-client etcd-server fdisk gnupg hello
    iproute2 iptables iputils-ping kmod libcap2-bin lsof openssh-server openssl procps python3 python3-apt
    python3-cryptography python3-debian python3-packaging python3-pip python3-venv rsync sudo systemd systemd-sysv udev
    xfsprogs
""".split()
OFFERED_IN_SUITE = {"bookworm": ["usr-is-merged"], "trixie": ["docker-cli", "login"]}


def debian_mirror() -> str:
    """GPULAB_DEBIAN_MIRROR, else the machine's mirror, else Debian's own address."""
    targets = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    return os.environ.get("GPULAB_DEBIAN_MIRROR") or next(iter(targets), "http://deb.debian.org/debian")


def apt_repository(suite: str, extra: Sequence[str] = ()) -> Path:
    """A flat, unsigned repository that is complete enough to bootstrap from."""
    wanted = sorted({"?essential", *OFFERED, *OFFERED_IN_SUITE.get(suite, []), *extra})

    def build(target: Path) -> None:
        state = target / "state"
        for directory in ("lists/partial", "archives/partial", "empty"):
            (state / directory).mkdir(parents=True)
        write(state / "status", "")
        write(state / "sources.list", f"deb [signed-by={KEYRING}] {debian_mirror()} {suite} main\n")
        settings = {
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Cache": state,
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": state / "empty",
            "Dir::Etc::PreferencesParts": state / "empty",
            "APT::Install-Recommends": "false",
            "APT::Default-Release": "",
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
            "Acquire::Retries": "5",
        }
        apt = ["apt-get", "--yes", *(f"-o{key}={value}" for key, value in settings.items())]
        run(*apt, "update", "--error-on=any")
        run(*apt, "install", "--download-only", *wanted)
        for package in (state / "archives").glob("*.deb"):
            package.rename(target / re.sub(r"_\d+%3a", "_", package.name))
        shutil.rmtree(state)
        index_repository(target, suite)

    return cached(f"apt-{suite}", wanted, build)


def index_repository(directory: Path, codename: str = "") -> None:
    only_sha256 = [f"-oAPT::FTPArchive::{name}=false" for name in ("MD5", "SHA1", "SHA512")]
    write(directory / "Packages", run("apt-ftparchive", *only_sha256, "packages", ".", cwd=directory))
    release = run("apt-ftparchive", f"-oAPT::FTPArchive::Release::Codename={codename}", "release", ".", cwd=directory)
    write(directory / "Release", release)


def wheels(suite: str, python: Path | None = None) -> Path:
    """The wheels that the gpu_host role installs for `python` or else the suite's, with a package index in simple/."""
    requirements = (CHECKOUT / "roles/gpu_host/files/requirements.txt").read_text()

    def build(target: Path) -> None:
        write(target / "requirements.txt", requirements)
        options = ["--only-binary=:all:", "-r", "requirements.txt"]
        if not python:  # The version of sid's moves.
            version = PYTHON_OF_SUITE.get(suite) or next(apt_repository(suite).glob("python3_*")).name[8:12]
            options.append(f"--python-version={version}")
        run(python or VENV / "bin/python", "-m", "pip", "download", *options, cwd=target)
        for wheel in target.glob("*.whl"):
            project = target / "simple" / re.sub(r"[_.]+", "-", wheel.name.split("-")[0]).lower()
            project.mkdir(parents=True, exist_ok=True)
            os.link(wheel, project / wheel.name)

    return cached(f"wheels-{suite}", (requirements, str(python)) if python else requirements, build)
