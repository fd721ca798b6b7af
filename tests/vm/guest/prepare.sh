#!/bin/sh
# Turns a Debian root into one that QEMU boots quickly. Runs inside that root, with the package repository on /mnt.
set -eu

# The kernel is only unpacked: installing it would build a general initrd, which is slow to make and slow to boot.
for package in /mnt/linux-image-[0-9]*.deb /mnt/linux-binary-[0-9]*.deb /mnt/linux-modules-[0-9]*.deb; do
    [ ! -e "$package" ] || dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C /
done
release=$(ls /usr/lib/modules)
depmod "$release"
cp "$(find /boot "/usr/lib/modules/$release" -maxdepth 1 -type f -name 'vmlinuz*' | head -n 1)" /boot/kernel

mkdir -p /tmp/initrd/dev /tmp/initrd/disk
cd /tmp/initrd
cp /usr/bin/busybox .
echo '#!/busybox sh' >init
modprobe --set-version "$release" --show-depends --all virtio_pci virtio_blk virtio_net crc32c ext4 |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do
        busybox xzcat "$module" >"$(basename "$module" .xz)"
        echo "/busybox insmod /$(basename "$module" .xz)" >>init
    done
cat >>init <<'END'
/busybox mount -t devtmpfs dev /dev
until [ -b /dev/vda ]; do /busybox sleep 0.1; done
/busybox mount -t ext4 -o noatime /dev/vda /disk
exec /busybox switch_root /disk /usr/lib/systemd/systemd
END
chmod +x init
find . | busybox cpio -o -H newc >/boot/initrd
cd /
rm -r /tmp/initrd

# These are here to save the time of installing them. Setting them up and starting them is left to the roles.
systemctl disable docker.service docker.socket containerd.service etcd.service

systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service \
    fstrim.timer xfs_scrub_all.timer getty.target ldconfig.service proc-sys-fs-binfmt_misc.automount \
    sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount dev-hugepages.mount \
    modprobe@.service systemd-binfmt.service systemd-firstboot.service systemd-hwdb-update.service \
    systemd-journal-catalog-update.service systemd-logind.service systemd-pstore.service systemd-sysusers.service \
    sshd-keygen.service
mkdir -p /etc/systemd/system-generators /etc/systemd/system.conf.d
for generator in /usr/lib/systemd/system-generators/*; do
    [ "${generator##*/}" = systemd-fstab-generator ] || ln -s /dev/null "/etc/systemd/system-generators/${generator##*/}"
done

# Emulation on a busy machine can outlast systemd's usual patience.
printf '[Manager]\nDefaultTimeoutStartSec=900\nDefaultDeviceTimeoutSec=900\n' >/etc/systemd/system.conf.d/slow.conf
rm -f /etc/ssh/ssh_host_*
