"""What the sriov role installs: the runtime wrapper, the code of its hooks, and the boot unit."""

from __future__ import annotations

import inspect
import sys

from .._fabric import attaching, creating, homing, layout, leases, runtime, sysfs, tools, verbs
from .._model import errors
from .dockerd import SERVICE
from .systemd import HEADER, UNITS

UNIT = "gpulab-sriov.service"
WRAPPER = f"{runtime.DIRECTORY}/runtime"
PROGRAMS = (WRAPPER, runtime.COMMAND, runtime.POSTSTOP)

_PACKAGE = "gpulab_rdma"
_MODULES = (attaching, creating, errors, homing, layout, leases, runtime, sysfs, tools, verbs)

_WRAPPER = f"""#!/bin/sh
{HEADER}# Docker's runtime {layout.RUNTIME}: runc, with the hooks that attach a container's VFs.
case " $* " in *" create "*) {runtime.COMMAND} prepare "$@" || exit ;; esac
exec runc "$@"
"""
_POSTSTOP = f"""#!/bin/sh
{HEADER}# containerd waits only five seconds for this hook, and the VFs come home only after it.
exec setsid --fork {runtime.COMMAND} restore </dev/null >/dev/null 2>&1
"""
_COMMAND = f"""#!{sys.executable} -IS
{HEADER}import sys

sys.path.insert(0, "{runtime.DIRECTORY}")
from {_PACKAGE}._fabric.runtime import main

sys.exit(main(sys.argv[1:]))
"""
# Docker never retries a container that fails to start at boot. It only wants this, so that others start regardless.
_UNIT = f"""{HEADER}[Unit]
Description=SR-IOV virtual functions for containers
After=systemd-modules-load.service systemd-udev-trigger.service network.target openibd.service
Before={SERVICE}

[Service]
Type=oneshot
RemainAfterExit=yes
TimeoutStartSec=900
ExecStart={runtime.COMMAND} create

[Install]
WantedBy={SERVICE} multi-user.target
"""


def files(netns_mode: str) -> dict[str, str | None]:
    """Path to text, or to None for a file that must not exist. The code is this module run's own."""
    package = f"{runtime.DIRECTORY}/{_PACKAGE}"
    option = f"{HEADER}options ib_core netns_mode={int(netns_mode == 'shared')}\n"
    return {
        **{f"{package}/{directory}__init__.py": "" for directory in ("", "_fabric/", "_model/")},
        **{f"{package}/{'/'.join(item.__name__.split('.')[-2:])}.py": inspect.getsource(item) for item in _MODULES},
        runtime.COMMAND: _COMMAND,
        runtime.POSTSTOP: _POSTSTOP,
        WRAPPER: _WRAPPER,
        f"{UNITS}/{UNIT}": _UNIT,
        "/etc/modprobe.d/gpulab-rdma.conf": None if netns_mode == "keep" else option,
    }
