"""The sriov role: the order of its side effects."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from .._fabric import creating, homing, layout, leases, sysfs, tools
from .._fabric.layout import SOFT_ROCE, Layout, Pf
from .._model.errors import LabError
from .._system.lock import host_lock
from . import daemon_config, dockerd, machine, packages, paths, sriov_files, sriov_plan, systemd
from .commands import run, which
from .dockerd import SERVICE, Daemon
from .report import Report
from .sriov_files import UNIT, WRAPPER
from .sriov_plan import Declared

_SOFT_ROCE_FROM = (7, 1)  # Before this, rxe sends and receives only in the host's network namespace.
_RELOAD_PATIENCE = 120


def provision(given: Mapping[str, Any], report: Report, dry: bool) -> dict[str, Any]:
    distribution = machine.check(report)
    declared = sriov_plan.parse_pfs(given["pfs"], report)
    sriov_plan.check_fleet(given["host"], declared, given["fleet"], report)
    daemon = dockerd.observe()
    networks = dockerd.networks() if daemon.active else []
    sriov_plan.check_docker(declared, sriov_plan.docker_subnets(daemon.config, daemon.option("bip"), networks), report)
    if not (daemon.installed or dry):
        report.refuse("Docker is not installed. Run the role gpulab.core.docker_xfs first.")
    register = _needs_registering(daemon, report)
    wanted = Layout([pf for item in declared if (pf := locate(item, given["host"], report))], given["netns_mode"])
    if wanted.netns_mode == "exclusive" and any(pf.verbs == SOFT_ROCE for pf in wanted.pfs):
        report.refuse("soft_roce does not go with sriov_netns_mode: exclusive. Remove one of the two.")

    # No container may be given a VF between the check and the change.
    with nullcontext() if dry else host_lock():
        current = layout.read_layout()
        if not report.problems:  # A PF that was refused would look as if it had been removed.
            check_holders(current, wanted, report)
        report.stop_if_refused()
        _ensure_tools(distribution, report, dry=dry)
        _ensure_files(wanted, report, dry=dry)
        _ensure_vfs(current, wanted, report, dry=dry)
    if register:
        _register(daemon, report, dry=dry)
    if not dry and wanted.netns_mode not in ("keep", sysfs.netns_mode()):
        report.warn(f"RDMA devices become {wanted.netns_mode} at the next boot. Until then they stay as they are.")
    return {}


def locate(item: Declared, host: str, report: Report) -> Pf | None:
    interface = f"{sysfs.ROOT}/class/net/{item.name}"
    pci_address = sysfs.link_target(f"{interface}/device")
    limit = int(sysfs.read(f"{interface}/device/sriov_totalvfs") or 0)
    if not limit:
        names = sysfs.entries(f"{sysfs.ROOT}/class/net")
        able = [name for name in names if int(sysfs.read(f"{sysfs.ROOT}/class/net/{name}/device/sriov_totalvfs") or 0)]
        fault = "has no SR-IOV" if item.name in names else "is not a network interface"
        remedy = (
            f"These have SR-IOV: {', '.join(able)}. Name one of them."
            if able
            else "No card of this host offers SR-IOV. Switch it on in the server's and the card's firmware, "
            "or remove sriov_pfs for this host."
        )
        report.refuse(f"sriov_pfs names {item.name}, which {fault} on {host}. {remedy}")
        return None
    if item.vfs > limit:
        report.refuse(
            f"{item.name} offers {limit} VFs, and vfs is {item.vfs}. Lower it, or raise the firmware's limit."
        )
    if sysfs.read(f"{interface}/type") != "1":
        report.refuse(f"{item.name} is not in Ethernet mode. RoCE needs that; switch the port's link type.")
    kernel = os.uname().release
    if item.soft_roce and tuple(map(int, re.findall(r"\d+", kernel)[:2])) < _SOFT_ROCE_FROM:
        report.refuse(f"soft_roce on {item.name} needs Linux 7.1 to work in a container, and {host} runs {kernel}.")
    own_verbs = sysfs.driver(pci_address).removesuffix("_core") if sysfs.rdma_device(pci_address) else ""
    if not (own_verbs or item.soft_roce):
        report.warn(f"{item.name} has no RDMA device, so its VFs carry only IP. Load its RDMA driver, and run again.")
    return item.expand(host, pci_address, SOFT_ROCE if item.soft_roce else own_verbs)


def check_holders(current: Layout, wanted: Layout, report: Report) -> None:
    holders = {vf: grant.name for grant in layout.read_grants().values() for vf in grant.vfs}
    before, after = ({pf.pci_address: pf for pf in side.pfs} for side in (current, wanted))
    for pci_address, pf in {**before, **after}.items():
        vfs = sysfs.virtual_functions(pci_address)
        users = {holders.get(vf, vf) for vf in vfs if vf in holders or creating.is_taken(vf)}
        if pci_address not in before:
            # Someone else made these VFs. One that is up on the host is in use too.
            users |= {vf for vf in vfs if sysfs.is_up(vf, sysfs.interface(vf))}
            change = "be taken over"
        elif pci_address not in after:
            change = "be removed from sriov_pfs"
        else:
            options = sriov_plan.disruptive_changes(before[pci_address], pf)
            change = f"change its {', '.join(options)}" if options else ""
            if users and not options and before[pci_address] != pf:
                report.warn(f"{', '.join(sorted(users))} will get the new routes of {pf.name} at the next start.")
        if users and change:
            report.refuse(
                f"{pf.name} cannot {change} while its VFs are held ({', '.join(sorted(users))}). "
                "Apply those containers with state: stopped, free any other VF, and run again."
            )


def _ensure_tools(distribution: machine.Distribution, report: Report, *, dry: bool) -> None:
    iproute = "iproute" if distribution.family == "el" else "iproute2"
    needed = {"ip": iproute, "rdma": iproute, "nsenter": "util-linux", "modprobe": "kmod"}
    missing = sorted({package for program, package in needed.items() if not which(program)})
    if missing:
        report.change(f"install {', '.join(missing)}")
        if not dry:
            packages.refresh(distribution)
            packages.install(distribution, missing)


def _ensure_files(wanted: Layout, report: Report, *, dry: bool) -> None:
    outdated = {path: text for path, text in sriov_files.files(wanted.netns_mode).items() if paths.read(path) != text}
    enabled = systemd.show(UNIT, "UnitFileState")["UnitFileState"] == "enabled"
    if outdated or not enabled or not all(os.access(path, os.X_OK) for path in sriov_files.PROGRAMS):
        report.change(f"install the runtime wrapper, its hooks and {UNIT}")
        if not dry:
            for path, text in outdated.items():
                paths.put(path, text)
            for path in sriov_files.PROGRAMS:
                os.chmod(path, 0o755)
            run("systemctl", "enable", UNIT)


def _ensure_vfs(current: Layout, wanted: Layout, report: Report, *, dry: bool) -> None:
    dropped = [pf for pf in current.pfs if pf.pci_address not in {kept.pci_address for kept in wanted.pfs}]
    stale = [pf for pf in wanted.pfs if pf not in current.pfs or not _is_set_up(pf)]
    changes = [f"remove the VFs of {pf.name}" for pf in dropped]
    changes += [f"set up {len(pf.macs)} VFs on {pf.name}" for pf in stale]
    if not changes and (current != wanted or not systemd.is_active(UNIT)):
        changes = [f"run {UNIT}"]
    for change in changes:
        report.change(change)
    if dry or not changes:
        return
    systemd.stop(UNIT)  # It leaves the VFs as they are. If this run dies now, the next one sees that work is left.
    for pf in dropped:
        creating.set_count(pf.pci_address, 0)
    paths.put(layout.FABRIC_FILE, _render(wanted.pfs, wanted.netns_mode))
    systemd.start(UNIT, "restart")


def _is_set_up(pf: Pf) -> bool:
    name = sysfs.interface(pf.pci_address)
    idle = [vf for vf in pf.vfs() if not leases.read(vf.pci_address) and not creating.is_taken(vf.pci_address)]
    return (
        len(sysfs.virtual_functions(pf.pci_address)) == len(pf.macs)
        and sysfs.is_up(pf.pci_address, name)
        and int(sysfs.attribute(pf.pci_address, name, "mtu")) >= pf.mtu
        and all(map(homing.is_in_order, idle))
    )


def _render(pfs: Sequence[Pf], netns_mode: str) -> str:
    return daemon_config.render(
        {"format": layout.FORMAT, "netns_mode": netns_mode, "pfs": [pf._asdict() for pf in pfs]}
    )


def _needs_registering(daemon: Daemon, report: Report) -> bool:
    loaded = daemon.active and layout.RUNTIME in dockerd.runtimes()
    if not daemon_config.flag_for("runtimes", daemon.flags):
        return _with_runtime(daemon) != daemon.config or (daemon.active and not loaded)
    if daemon.active and not loaded:
        report.refuse(
            f"{SERVICE} passes --add-runtime, and dockerd refuses runtimes in {daemon.config_path} beside that. "
            f"Move its runtimes to that file, or add --add-runtime {layout.RUNTIME}={WRAPPER} and restart Docker."
        )
    return False


def _with_runtime(daemon: Daemon) -> dict[str, Any]:
    return daemon_config.merge(daemon.config, {"runtimes": {layout.RUNTIME: {"path": WRAPPER}}})


def _register(daemon: Daemon, report: Report, *, dry: bool) -> None:
    """A reload is enough for a runtime, so no container is disturbed."""
    report.change(f"add the runtime {layout.RUNTIME} to {daemon.config_path}, and have Docker reload that")
    if dry:
        return
    config = _with_runtime(daemon)
    if config != daemon.config:
        dockerd.validate(daemon, config, report)
        report.stop_if_refused()
        dockerd.write({daemon.config_path: daemon_config.render(config)})
    if daemon.active:
        run("systemctl", "reload", SERVICE)
        if not tools.wait_until(lambda: layout.RUNTIME in dockerd.runtimes(), _RELOAD_PATIENCE, pause=0.5):
            raise LabError(f"Docker did not take the runtime {layout.RUNTIME} on a reload. See journalctl -u docker.")
