"""The scripts that give a container its SSH login. They run inside it, where a planted link can do no harm."""

from __future__ import annotations

from .._model.mounts import LOGIN_DIRECTORY

# /dev is a fresh tmpfs at each start, so nothing stale is found there and nothing is added to the user's disk.
PID_FILE = "/dev/gpulab-sshd.pid"

_PRELUDE = f"""#!/bin/sh
here={LOGIN_DIRECTORY}
pid_file={PID_FILE}
"""

START = (
    _PRELUDE
    + r"""# The container's entry point: start sshd if there is one, then become the command. $1 is the command's user.
user=$1
shift
/bin/sh $here/sshd >&2
# An image whose command is its own sshd would find port 22 taken by ours.
case ${1##*/} in sshd) set -- sleep 2147483647 ;; esac
case $user in "" | 0 | 0:0 | root | root:root) exec "$@" ;; esac
home=$(getent passwd "${user%%:*}" 2>/dev/null | cut -d: -f6)
[ -z "$home" ] || export HOME="$home"
if chroot --userspec="$user" --skip-chdir / true 2>/dev/null; then
    exec chroot --userspec="$user" --skip-chdir / "$@"
fi
exec su -s /bin/sh -c 'exec "$0" "$@"' -- "${user%%:*}" "$@"
"""
)

SSHD = (
    _PRELUDE
    + r"""# Start sshd unless it runs. Exits with 127 if the image has none.
PATH=/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin
[ -s $pid_file ] && read -r pid <$pid_file && kill -0 "$pid" 2>/dev/null && exit 0
sshd=$(command -v sshd) || exit 127
mkdir -p /run/sshd /etc/profile.d
# /etc/profile resets PATH for login shells, so they get the environment a second time.
[ -f /etc/profile.d/00-gpulab.sh ] || echo "[ ! -r $here/profile ] || . $here/profile" >/etc/profile.d/00-gpulab.sh
# sshd takes a password that starts with "!" for a locked account, and then refuses keys too.
! grep -qs '^root:!' /etc/shadow || sed -i 's/^root:![^:]*/root:*/' /etc/shadow
# Older releases of sshd understand less of SetEnv. The first configuration that is accepted wins.
for config in $here/sshd_config.*; do
    "$sshd" -f "$config" && exit 0
done
exit 1
"""
)

SET_UP = (
    _PRELUDE
    + r"""# Install sshd if it is missing, start it, and wait until it listens.
PATH=/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin
has() { command -v "$1" >/dev/null; }
if ! has sshd; then
    if has apt-get; then
        export DEBIAN_FRONTEND=noninteractive
        dpkg --configure -a
        apt-get -q update
        apt-get -q install -y --no-install-recommends openssh-server
    elif has dnf; then dnf -y install openssh-server openssh-clients
    elif has microdnf; then microdnf -y install openssh-server openssh-clients
    elif has yum; then yum -y install openssh-server openssh-clients
    elif has zypper; then zypper --non-interactive install openssh
    elif has apk; then apk add --no-cache openssh
    else echo "the image has no sshd, and no apt-get, dnf, yum, zypper or apk to install it with" >&2
    fi
    has sshd || exit 1
fi
/bin/sh $here/sshd || exit 1
tries=0
until [ -s $pid_file ]; do
    tries=$((tries + 1))
    [ $tries -lt 200 ] || { echo "sshd does not listen: something else in the container has port 22" >&2; exit 1; }
    sleep 0.1
done
"""
)

SHOW_NOTICE = f"case $- in *i*) [ ! -s {LOGIN_DIRECTORY}/notice ] || cat {LOGIN_DIRECTORY}/notice ;; esac\n"

SSHD_CONFIG = f"""Port 22
HostKey {LOGIN_DIRECTORY}/host_key
PidFile {PID_FILE}
AuthorizedKeysFile {LOGIN_DIRECTORY}/authorized_keys .ssh/authorized_keys
PermitRootLogin prohibit-password
AuthenticationMethods publickey
PasswordAuthentication no
StrictModes no
PrintMotd no
X11Forwarding yes
ClientAliveInterval 60
AcceptEnv LANG LC_*
Subsystem sftp internal-sftp
"""
