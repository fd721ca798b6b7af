"""The root file systems that sandbox hosts boot from."""

from __future__ import annotations

from pathlib import Path

from tests.rig.roots import extended_root

SERVER_PACKAGES = "systemd systemd-sysv dbus openssh-server python3 iproute2 procps ca-certificates curl sudo".split()

# These units would act on the kernel that all hosts share, or start work in the middle of a test.
QUIET = """
systemctl mask systemd-sysctl.service systemd-modules-load.service systemd-binfmt.service systemd-pstore.service \\
    proc-sys-fs-binfmt_misc.automount sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount \\
    systemd-udevd.service systemd-udev-trigger.service systemd-firstboot.service console-getty.service \\
    getty-static.service systemd-logind.service apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer \\
    e2scrub_all.timer e2scrub_reap.service fstrim.timer
rm -f /etc/ssh/ssh_host_*
"""

ROLE_PACKAGES = "docker.io xfsprogs etcd-server etcd-client python3-venv attr".split()
NOT_STARTED = """
systemctl disable docker.service docker.socket containerd.service etcd.service
systemctl mask etcd.service
python3 -m venv /opt/gpulab/venv
"""


def bare_root(suite: str) -> Path:
    return extended_root("server", suite, SERVER_PACKAGES, script=QUIET)


def stocked_root(suite: str) -> Path:
    """A bare root with the packages that the roles would install, and nothing configured or started."""
    packages = [*ROLE_PACKAGES, *(["docker-cli"] if suite != "bookworm" else [])]
    return extended_root("stocked", suite, packages, parent=bare_root(suite), script=NOT_STARTED)
