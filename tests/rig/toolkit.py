"""Stand-in NVIDIA Container Toolkit packages, in a signed repository with the layout of NVIDIA's."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from . import driver
from .cache import cached
from .packages import index_repository
from .shell import link, run, write

VERSIONS = ("1.17.7-1", "1.17.8-1")
# As in NVIDIA's repository, each needs others of its own version, so that pinning one alone fails.
DEPENDENCIES = {
    "libnvidia-container1": [],
    "libnvidia-container-tools": ["libnvidia-container1 (>= {version})"],
    "nvidia-container-toolkit-base": [],
    "nvidia-container-toolkit": [
        "nvidia-container-toolkit-base (= {version})",
        "libnvidia-container-tools (= {version})",
    ],
}
SCRIPTS = {"nvidia-ctk": "nvidia_ctk.py", "nvidia-container-runtime": "nvidia_runtime.py"}


def repository() -> Path:
    """Holds gpgkey and stable/deb/<architecture>/."""
    hook = driver.binaries() / "hook"
    scripts = {name: driver.script(source) for name, source in SCRIPTS.items()}

    def build(target: Path) -> None:
        architecture = run("dpkg", "--print-architecture").strip()
        pool = target / "stable/deb" / architecture
        pool.mkdir(parents=True)
        for version in VERSIONS:
            for package, dependencies in DEPENDENCIES.items():
                tree = target / "tree"
                control = {
                    "Package": package,
                    "Version": version,
                    "Architecture": architecture,
                    "Maintainer": "gpulab.core contributors",
                    "Depends": ", ".join(dependencies).format(version=version),
                    "Description": "stand-in for tests",
                }
                write(tree / "DEBIAN/control", "".join(f"{key}: {value}\n" for key, value in control.items() if value))
                _fill(tree, package, version, hook, scripts)
                run("dpkg-deb", "--root-owner-group", "-Zgzip", "-z1", "--build", tree, pool)
                shutil.rmtree(tree)
        index_repository(pool)
        _sign(pool, target / "gpgkey")

    return cached("toolkit", (str(hook), scripts, Path(__file__).read_text()), build)


def _fill(tree: Path, package: str, version: str, hook: Path, scripts: dict[str, str]) -> None:
    programs = tree / "usr/bin"
    if package == "nvidia-container-toolkit":
        link(programs / "nvidia-container-toolkit", "nvidia-container-runtime-hook")
        shutil.copy(hook, programs / "nvidia-container-runtime-hook")
    elif package == "nvidia-container-toolkit-base":
        for name, text in scripts.items():
            write(programs / name, text.replace("@VERSION@", version.partition("-")[0]), 0o755)
        shutil.copy(hook, programs / "nvidia-cdi-hook")
        write(tree / "etc/nvidia-container-runtime/config.toml", '[nvidia-container-runtime]\nmode = "auto"\n')


def _sign(pool: Path, public_key: Path) -> None:
    """With a key that is thrown away. It is backdated for guests whose clock is behind."""
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        gpg = ["gpg", f"--homedir={home}", "--batch", "--passphrase=", "--faked-system-time=20240101T000000!"]
        try:
            run(*gpg, "--quick-generate-key", "gpulab test repository", "ed25519", "sign", "never")
            run(*gpg, "--clearsign", "--output", pool / "InRelease", pool / "Release")
            write(public_key, run(*gpg, "--armor", "--export"))
        finally:
            run("gpgconf", f"--homedir={home}", "--kill", "gpg-agent", check=False)
