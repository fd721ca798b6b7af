"""apt and dnf. Ansible's own apt module needs python3-apt, which check mode cannot install on a bare host."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._model.errors import LabError
from .commands import attempt, last_words, run
from .machine import Distribution

# needrestart would restart Docker by itself after an upgrade of a library.
_APT_ENV = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}
_APT_INSTALL = (
    "apt-get install --yes --quiet --no-install-recommends --allow-downgrades"
    " -o DPkg::Lock::Timeout=600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold"
).split()


def installed_version(distribution: Distribution, name: str) -> str | None:
    if distribution.family == "el":
        result = attempt("rpm", "--query", "--queryformat", "%{VERSION}-%{RELEASE}", name)
        return None if result.returncode else result.stdout
    answer = attempt("dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Version}", name).stdout
    state, _sep, version = answer.partition(" ")
    return version if state == "installed" else None


def apt_offers(name: str) -> bool:
    return bool(re.search(r"Candidate: [^(]", attempt("apt-cache", "policy", name).stdout))


def refresh(distribution: Distribution) -> None:
    """Someone else's broken repository is no reason to stop; a missing package fails by name later."""
    if distribution.family == "debian":
        attempt("apt-get", "update", "--quiet", env=_APT_ENV)


def refresh_strictly(sources_file: str) -> None:
    """Read one apt repository, and fail if it is out of reach or badly signed."""
    options = (
        f"Dir::Etc::SourceList={sources_file}",
        "Dir::Etc::SourceParts=-",
        "APT::Get::List-Cleanup=0",
        "APT::Update::Error-Mode=any",
    )
    run("apt-get", "update", "--quiet", *(f"-o{option}" for option in options), env=_APT_ENV)


def install(distribution: Distribution, names: Sequence[str]) -> None:
    if distribution.family == "el":
        result = attempt("dnf", "install", "--assumeyes", "--setopt=install_weak_deps=False", *names)
    else:
        result = attempt(*_APT_INSTALL, "--no-remove", *names, env=_APT_ENV)
    if result.returncode:
        raise LabError(
            f"Cannot install {', '.join(names)}. Check that the host's repositories offer them and are in reach. "
            f"The package manager said: {last_words(result)}"
        )


def dnf_repository(name: str, url: str, key_url: str, *, signed_metadata: bool, only: str = "") -> str:
    """A .repo file. Docker signs its packages; NVIDIA signs the metadata that holds their checksums."""
    lines = [f"[{name}]", f"name={name}", f"baseurl={url}", f"gpgkey={key_url}", "enabled=1"]
    lines += [f"gpgcheck={int(not signed_metadata)}", f"repo_gpgcheck={int(signed_metadata)}"]
    if only:
        lines.append(f"includepkgs={only}")
    return "\n".join(lines) + "\n"
