"""The host command gpulab, and the timer that runs it."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import sys
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._model.errors import InvalidInput
from .._model.times import parse_duration
from .._system.files import fsync_directory, read_document, remove_tree, write_atomically, write_document
from .._system.mirror import sync_file_system
from .._system.timer_settings import TIMER, TIMER_SETTINGS, TimerSettings
from . import paths, systemd
from .commands import run
from .report import Report

LIBRARY = Path("/opt/gpulab/lib")
_COMMAND = "/usr/local/bin/gpulab"

# The link is resolved once, so that a command which is running during an upgrade keeps to one release.
_LAUNCHER = f"""#!{sys.executable} -I
{systemd.HEADER}import os
import sys

sys.path.insert(0, os.path.realpath("{LIBRARY}/current"))
from gpulab._cli.main import main

raise SystemExit(main(sys.argv[1:]))
"""
_SERVICE = f"""{systemd.HEADER}[Unit]
Description=Sample the GPUs, and finish interrupted changes
After=docker.service gpulab-etcd.service

[Service]
Type=oneshot
ExecStart={_COMMAND} sample
TimeoutStartSec=1h
"""
_TIMER = f"""{systemd.HEADER}[Unit]
Description=Sample the GPUs regularly

[Timer]
OnActiveSec=1
OnUnitInactiveSec={{interval}}
AccuracySec=1

[Install]
WantedBy=timers.target
"""


def plan_timer(given: Mapping[str, Any], report: Report) -> TimerSettings:
    seconds = {}
    for name in ("sample_interval", "reclaim_notice"):
        try:
            seconds[name] = parse_duration(given[name])
        except InvalidInput as error:
            report.refuse(f"gpu_host_{name}: {error}")
        if seconds.get(name) == 0:
            report.refuse(f"gpu_host_{name} is {given[name]}. Give a duration, such as 1m or 1d.")
    if given["webhook_url"] and not given["webhook_url"].startswith(("http://", "https://")):
        report.refuse("gpu_host_webhook_url is no web address. Start it with https://.")
    if given["metrics_file"] and not given["metrics_file"].startswith("/"):
        report.refuse(f"gpu_host_metrics_file is {given['metrics_file']!r}. Give an absolute path, or an empty string.")
    interval, notice = seconds.get("sample_interval", 0), seconds.get("reclaim_notice", 0)
    return TimerSettings(given["timer"], interval, notice, given["metrics_file"], given["webhook_url"])


def install_code(code: str, report: Report, dry: bool, library: Path = LIBRARY) -> None:
    """`code` is a packed mapping of paths to sources. A release is written whole, and then one link is switched."""
    document = zlib.decompress(base64.b64decode(code))
    release, current = hashlib.sha256(document).hexdigest()[:16], library / "current"
    previous = os.readlink(current) if current.is_symlink() else ""
    if previous == release and current.is_dir():
        return
    report.change(f"install the command gpulab in {library}")
    if dry:
        return
    remove_tree(library / release)
    for name, source in {"__init__.py": "", **json.loads(document)}.items():
        path = library / release / "gpulab" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source, encoding="utf-8")
    sync_file_system(library)
    (library / "next").unlink(missing_ok=True)
    (library / "next").symlink_to(release)
    os.replace(library / "next", current)
    fsync_directory(library)
    for name in set(paths.entries(str(library))) - {"current", release, previous}:
        remove_tree(library / name)


def install_timer(settings: TimerSettings, report: Report, dry: bool) -> None:
    if paths.read(_COMMAND) != _LAUNCHER or not os.access(_COMMAND, os.X_OK):
        report.change(f"write {_COMMAND}")
        if not dry:
            os.makedirs(os.path.dirname(_COMMAND), exist_ok=True)
            write_atomically(_COMMAND, _LAUNCHER.encode(), 0o755)
    if os.geteuid() or read_document(TIMER_SETTINGS) != asdict(settings):
        report.change(f"write {TIMER_SETTINGS}")
        if not dry:
            write_document(TIMER_SETTINGS, asdict(settings))

    units = {
        f"{systemd.UNITS}/gpulab-sample.service": _SERVICE if settings.enabled else None,
        f"{systemd.UNITS}/{TIMER}": _TIMER.format(interval=settings.interval) if settings.enabled else None,
    }
    enabled = os.path.lexists(f"{systemd.UNITS}/timers.target.wants/{TIMER}")
    written = all(paths.read(path) == text for path, text in units.items())
    if written and enabled == settings.enabled and (not enabled or systemd.is_active(TIMER)):
        return
    report.change(f"{'start' if settings.enabled else 'remove'} {TIMER}")
    if dry:
        return
    if not settings.enabled:
        systemd.stop(TIMER)
        Path(f"{systemd.UNITS}/timers.target.wants/{TIMER}").unlink(missing_ok=True)
    for path, text in units.items():
        paths.put(path, text)
    systemd.reload()
    if settings.enabled:
        run("systemctl", "enable", "--no-reload", "--", TIMER)
        systemd.start(TIMER, "restart")
