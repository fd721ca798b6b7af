#!/bin/sh
# A sandbox host's first process: supplies what a kernel and udev would, then becomes systemd.
set -eu

mknod -m 660 /dev/loop-control c 10 237
python3 -IS -c '
import os, stat
for minor in range(256):
    os.mknod(f"/dev/loop{minor}", stat.S_IFBLK | 0o660, os.makedev(7, minor))'

if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
    exec /lib/systemd/systemd
fi

# On cgroup v1, nspawn mounts the controllers read-only, and systemd 256 and later must be told to accept them.
for hierarchy in $(findmnt --list --noheadings --types cgroup --output TARGET); do
    mount -o remount,bind,rw "$hierarchy"
done
exec /lib/systemd/systemd systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1
