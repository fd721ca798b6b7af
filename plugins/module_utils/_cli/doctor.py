"""Check a host. Each check stands alone, so one fault does not hide another, and none changes anything."""

from __future__ import annotations

import shutil
import ssl
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from .._engine import session
from .._fabric import layout
from .._model.errors import LabError
from .._model.host import Findings, Gpus
from .._model.sizes import show_size
from .._model.times import show_age, stamp
from .._plan.drift import drift_of
from .._plan.vf_faults import vf_faults
from .._system import nvml, toolkit
from .._system.config import Config
from .._system.docker_engine import Docker
from .._system.etcd import Etcd
from .._system.fabric import read_fabric
from .._system.fleet_store import FLEET, FleetStore
from .._system.layers import layers_root
from .._system.quotas import Quotas
from .._system.timer_settings import TIMER, load_timer_settings

Verdicts = Iterator[tuple[bool, str]]  # Whether it is healthy, and what to say.

_PROVISION = "Run the playbook gpulab.core.provision."
_QUOTA_FIX = "Run the docker_xfs role. It needs a kernel with CONFIG_XFS_QUOTA."
_CERTIFICATE_DAYS = 14


def diagnose(config: Config) -> Iterator[tuple[str, bool, str]]:
    for subject, check in _CHECKS.items():
        try:
            for healthy, text in check(config):
                yield subject, healthy, text
        except (LabError, OSError) as error:
            yield subject, False, str(error)


def _driver(config: Config) -> Verdicts:
    gpus = nvml.read_gpus()
    if gpus.fault:
        yield False, gpus.fault
    elif not gpus.driver_version:
        yield True, "none is installed, so only cardless containers can run here"
    else:
        yield True, f"version {gpus.driver_version}, {len(gpus.cards)} cards"
    broken = [f"GPU {card.index} ({card.uuid}) {card.fault}" for card in gpus.cards if card.fault]
    for fault in broken + [f"{gpus.unreadable} of the cards cannot be read"] * bool(gpus.unreadable):
        yield False, f"{fault}. See the Xid lines of dmesg, and reboot the host. If it stays so, replace the card."
    for card in gpus.cards:
        if card.minor is not None and not Path(f"/dev/nvidia{card.minor}").exists():
            yield False, f"/dev/nvidia{card.minor} is missing. {_PROVISION}"


def _toolkit(config: Config) -> Verdicts:
    if toolkit.is_installed(Docker(config).engine()):
        yield True, "installed"
    elif nvml.read_gpus().cards:
        yield False, f"the NVIDIA Container Toolkit is missing. {_PROVISION}"
    else:
        yield True, "not needed without cards"


def _docker(config: Config) -> Verdicts:
    engine = Docker(config).engine()
    if engine.has_layers:
        yield True, f"version {'.'.join(map(str, engine.version))}, {engine.storage}"
    else:
        yield False, f"it stores disks with {engine.storage}, so they cannot be handed over. Move Docker to overlay2."
    space = shutil.disk_usage(engine.root)
    if space.free < space.total / 20:
        yield False, f"only {show_size(space.free)} is free under {engine.root}. Remove images, snapshots or volumes."


def _quotas(config: Config) -> Verdicts:
    engine = Docker(config).engine()
    for root in sorted({Path(engine.root), layers_root(engine)}):
        fault = Quotas(root).fault
        yield (
            not fault,
            f"{fault}, so sizes are not enforced. {_QUOTA_FIX}" if fault else f"on under {root}",
        )


def _vfs(config: Config) -> Verdicts:
    declared = {pf.name: len(pf.macs) for pf in layout.read_layout().pfs}
    if not declared:
        yield True, "none are declared, so no container can have rdma here"
        return
    docker, fabric = Docker(config), read_fabric(Gpus())
    faults = list(vf_faults(fabric, declared, docker.containers(), layout.read_grants()))
    if layout.RUNTIME not in docker.engine().runtimes:
        faults.append(f"Docker lacks the runtime {layout.RUNTIME}, so no container with rdma starts. {_PROVISION}")
    in_use = sum(bool(vf.lent_to) for vf in fabric.vfs)
    healthy = f"{len(fabric.vfs)} on {', '.join(declared)}, {in_use} in containers"
    yield from [(False, fault) for fault in faults] or [(True, healthy)]


def _etcd(config: Config) -> Verdicts:
    Etcd(config)
    for endpoint in config.etcd_endpoints:
        try:
            Etcd(replace(config, etcd_endpoints=(endpoint,))).read(f"{FLEET}hosts/")
            yield True, f"{endpoint} answers"
        except LabError as error:
            yield False, str(error)


def _certificates(config: Config) -> Verdicts:
    paths = [path for path in (config.etcd_ca_cert, config.etcd_client_cert) if path]
    for path in paths:
        command = ["openssl", "x509", "-noout", "-enddate", "-in", path]
        answer = subprocess.run(command, capture_output=True, text=True, check=False)
        if answer.returncode:
            yield False, f"{path} is missing, or is no certificate. {_PROVISION}"
            continue
        end = ssl.cert_time_to_seconds(answer.stdout.strip().partition("=")[2])
        fresh = end > time.time() + _CERTIFICATE_DAYS * 86400
        yield fresh, f"{path} is valid until {stamp(end)[:10]}" + ("" if fresh else f". {_PROVISION}")
    if not paths:
        yield True, "etcd is used without TLS"


def _containers(config: Config) -> Verdicts:
    run = session.reading(config)
    faults = list(run.warnings)
    for name, record in run.ledger.containers.items():
        if record.pending or record.interlude:
            faults.append(
                f"a change of {name} is under way or was interrupted. If no run is active, run gpulab sample."
            )
        elif record.docker_id in run.host.containers and (drift := drift_of(record, run.host, Findings())):
            faults.append(f"{name}: {', '.join(drift)}. Run the playbook gpulab.core.apply.")
    for name, placement in run.fleet.placements.items():
        if placement.move and config.host in (placement.move.source, placement.move.target):
            faults.append(f"the move of {name} is under way or was interrupted. If so, run gpulab.core.move again.")
    yield from [(False, fault) for fault in faults] or [(True, f"{len(run.ledger.containers)}, as recorded")]


def _timer(config: Config) -> Verdicts:
    if not load_timer_settings().enabled:
        yield True, "turned off, so nothing expires and no load is shown"
        return
    if subprocess.run(["systemctl", "is-active", "--quiet", TIMER], check=False).returncode:
        yield False, f"{TIMER} is not active. {_PROVISION}"
    reading = FleetStore(Etcd(config), config.host).reading()
    if not reading or reading.is_stale(time.time()):
        yield False, "there is no recent sample. See journalctl -u gpulab-sample, or run gpulab sample."
        return
    yield True, f"sampled {show_age(max(time.time() - reading.time, 0))} ago"
    if reading.unsent:
        yield False, f"the webhook has not taken {len(reading.unsent)} of its events. Check gpu_host_webhook_url."


_CHECKS: dict[str, Callable[[Config], Verdicts]] = {
    "driver": _driver,
    "toolkit": _toolkit,
    "docker": _docker,
    "quotas": _quotas,
    "vfs": _vfs,
    "etcd": _etcd,
    "certificates": _certificates,
    "containers": _containers,
    "timer": _timer,
}
