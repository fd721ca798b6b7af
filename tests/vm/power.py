"""Starting, entering and stopping a guest."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tests.rig.process import PidFile
from tests.rig.shell import RigError, run, say, wait_until
from tests.sandbox import controller, network
from tests.sandbox.layout import Host

from . import disk, sriov

BOOT_SECONDS = 900
NICENESS = -5
QEMU = "qemu-system-x86_64"
QEMU_PACKAGES = ("qemu-system-x86", "e2fsprogs")
KVM = (("-accel", "kvm"), ("-cpu", "host"))
# While the guest computes, its clock counts instructions. So however busy the machine is, no timeout in it fires early.
EMULATION = (("-accel", "tcg,thread=single"), ("-cpu", "qemu64"), ("-icount", "shift=1"))
KERNEL_OPTIONS = (
    "console=ttyS0 loglevel=4 systemd.show_status=error net.ifnames=0",
    # Protection and self-tests that cost much under emulation.
    "mitigations=off init_on_alloc=0 lsm=capability selinux=0 audit=0 cryptomgr.notests",
    # With programs at the same addresses every time, QEMU reuses the code that it has translated.
    "norandmaps",
    # A guest that waits for the machine's CPU must not conclude that its timers are broken.
    "no_timer_check tsc=reliable nowatchdog rcupdate.rcu_cpu_stall_suppress=1",
)
SSH_OPTIONS = (
    "BatchMode=yes IdentitiesOnly=yes KexAlgorithms=curve25519-sha256 ConnectTimeout=60 LogLevel=ERROR".split()
)


def install_qemu() -> None:
    if not (shutil.which(QEMU) and shutil.which("mkfs.ext4")):
        say(f"installing these system packages with apt: {' '.join(QEMU_PACKAGES)}")
        apt = ("apt-get", "--yes", "-oAcquire::Retries=5", "-oDPkg::Lock::Timeout=600")
        run(*apt, "update", check=False)
        run("env", "DEBIAN_FRONTEND=noninteractive", *apt, "install", "--no-install-recommends", *QEMU_PACKAGES)


def _qemu(host: Host) -> PidFile:
    return PidFile(host.state / "qemu.pid")


def _command_line(host: Host) -> list[str]:
    # Nested KVM can hang although /dev/kvm exists, so it is never chosen by itself.
    kvm = os.environ.get("GPULAB_VM_KVM") == "1"
    options = [
        *(KVM if kvm else EMULATION),
        ("-machine", "q35,sata=off,smbus=off,i8042=off"),
        # With a second CPU, a busy machine makes each spin while it waits for the other.
        ("-smp", "1"),
        ("-m", "2048"),
        ("-display", "none"),
        ("-serial", "stdio"),
        ("-kernel", f"{host.base}/boot/kernel"),
        ("-initrd", f"{host.base}/boot/initrd"),
        ("-append", " ".join(KERNEL_OPTIONS)),
        ("-netdev", f"tap,id=lan,ifname={host.name},script=no,downscript=no"),
        ("-device", f"virtio-net-pci,netdev=lan,romfile=,mac=02:00:00:00:01:{host.number:02x}"),
        ("-device", "virtio-rng-pci"),
    ]
    for image in (disk.system_disk(host), disk.spare_disk(host)):
        options.append(("-drive", f"file={image},if=virtio,format=raw,cache=unsafe,discard=unmap"))
    command = [QEMU, "-nodefaults", "-no-user-config", *(word for option in options for word in option)]
    return sriov.with_cards(command) if sriov.mark(host.sandbox).exists() else command


def _ssh(host: Host, *options: str) -> list[str]:
    state = host.sandbox.state
    settings = [*SSH_OPTIONS, f"UserKnownHostsFile={state}/known_hosts", *options]
    identity = ["-F", "/dev/null", "-i", str(host.sandbox.ssh_key), "-l", "root"]
    return ["ssh", *identity, *(f"-o{setting}" for setting in settings), host.address]


def inside(host: Host, command: Sequence[str]) -> list[str]:
    """The command line that runs `command` as root on the guest."""
    if _qemu(host).pid is None:
        raise RigError(f"{host.name} is stopped. Run: tests/vm/vm start {host.sandbox.directory} {host.name}")
    sockets = host.sandbox.state / "ssh"
    sockets.mkdir(exist_ok=True)
    shared = ("ControlMaster=auto", "ControlPersist=600", f"ControlPath={sockets}/%h-%p-%r", "ServerAliveInterval=60")
    return [*_ssh(host, *shared), f"exec env LANG=C.UTF-8 {shlex.join(command)}"]


def start(host: Host) -> None:
    """QEMU runs in the switch's namespace, so its tap is never seen in the machine's own."""
    if _qemu(host).pid is not None:
        return
    ip = ("ip", "-netns", host.sandbox.name)
    run(*ip, "link", "delete", host.name, check=False)
    run(*ip, "tuntap", "add", host.name, "mode", "tap")
    run(*ip, "link", "set", host.name, "master", "switch", "up")
    enter = ["nsenter", f"--net={network.namespace_path(host.sandbox.name)}"]
    _qemu(host).spawn(["nice", "-n", str(NICENESS), *enter, *_command_line(host)], host.state / "console.log")
    # The guest's clock runs on while QEMU waits for a CPU, so a starved guest runs into its own programs' timeouts.
    with suppress(OSError):
        Path(f"/proc/{_qemu(host).pid}/autogroup").write_text(str(NICENESS))


def wait_until_booted(host: Host) -> None:
    def booted() -> bool:
        probe = inside(host, ["timeout", str(BOOT_SECONDS), "systemctl", "is-system-running", "--wait"])
        return run(*probe, check=False).strip() in ("running", "degraded")

    if not wait_until(lambda: _qemu(host).pid is None or booted(), BOOT_SECONDS) or _qemu(host).pid is None:
        console = (host.state / "console.log").read_text(errors="replace")
        raise RigError(f"{host.name} did not boot. Its console ends with:\n{console[-4000:]}")


def stop(host: Host, *, orderly: bool) -> None:
    """Shut the guest down, or cut its power."""
    qemu = _qemu(host)
    if orderly and qemu.pid is not None:
        # The connection ends with the guest, so the command's status says nothing.
        request = inside(host, ["systemctl", "start", "--no-block", "poweroff.target"])
        subprocess.run(request, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    controller.disconnect(host)
    if orderly and not qemu.wait(BOOT_SECONDS):
        raise RigError(f"{host.name} does not shut down. See {host.state}/console.log, or stop it with --kill.")
    qemu.kill()
