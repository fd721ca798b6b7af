"""The test images, as archives for `docker import`."""

from __future__ import annotations

import shutil
from pathlib import Path

from .cache import cached
from .packages import apt_repository
from .roots import extended_root, minimal_root
from .shell import link, run, write

SUITE = "bookworm"
DEBIAN_PACKAGES = ("openssh-server", "attr", "libcap2-bin", "rsync", "procps")

LOADER = """#!/bin/sh
# Import the test images that Docker does not have yet: all of them, or those named.
set -eu
cd /opt/rig/images
[ $# -gt 0 ] || set -- busybox debian debian-plain
path='ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin'
for name; do
    docker image inspect "gpulab-test/$name" >/dev/null 2>&1 ||
        docker import --change "$path" --change 'CMD ["/bin/sh"]' "$name.tar" "gpulab-test/$name" >/dev/null
done
"""


def image_archives(repository_url: str) -> Path:
    """busybox.tar, debian.tar and debian-plain.tar. Hosts see them in /opt/rig/images.

    The Debian images install packages from `repository_url`/debian/bookworm.
    """
    roots = {
        "debian": extended_root("image", SUITE, DEBIAN_PACKAGES, script="rm /etc/ssh/ssh_host_[re][sc]*"),
        "debian-plain": minimal_root(SUITE),
    }

    def build(target: Path) -> None:
        scratch = target / "scratch"
        _busybox_root(scratch / "busybox")
        run("tar", "-C", scratch / "busybox", "-cf", target / "busybox.tar", ".")
        write(scratch / "etc/apt/sources.list", f"deb [trusted=yes] {repository_url}/debian/{SUITE} ./\n")
        for name, root in roots.items():
            sources: list[str | Path] = ["-C", root, ".", "-C", scratch, "./etc/apt/sources.list"]
            run("tar", "--xattrs", "--numeric-owner", "--exclude=./dev/*", "-cf", target / f"{name}.tar", *sources)
        shutil.rmtree(scratch)

    return cached("images", (repository_url, [root.name for root in roots.values()]), build)


def install_loader(root: Path) -> None:
    write(root / "usr/local/bin/load-test-images", LOADER, 0o755)


def _busybox_root(root: Path) -> None:
    unpacked = root.with_name("busybox-package")
    for directory in ("bin", "etc", "home", "root", "tmp", "usr/bin", "usr/lib", "var"):
        (root / directory).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    run("dpkg-deb", "--extract", next(apt_repository(SUITE).glob("busybox-static_*.deb")), unpacked)
    shutil.copy(unpacked / "bin/busybox", root / "bin/busybox")
    for applet in run(root / "bin/busybox", "--list").split():
        if applet != "busybox":
            link(root / "bin" / applet, "busybox")
    write(root / "etc/passwd", "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/home:/bin/false\n")
    write(root / "etc/group", "root:x:0:\nnogroup:x:65534:\n")
