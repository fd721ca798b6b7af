"""The host command gpulab."""

from __future__ import annotations

import argparse
import json
import os
import sys
import time
from collections.abc import Sequence

from .._engine.overview import overview
from .._engine.sampling import sample
from .._model.errors import LabError
from .._plan.fleet_view import fleet_view
from .._system.config import load_config
from .._system.timer_settings import load_timer_settings
from .doctor import diagnose
from .metrics import write_metrics
from .status import status_text


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="gpulab", description="The lab's GPUs, as seen from this host.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    status = commands.add_parser("status", help="show who has which card, on every host")
    status.add_argument("--json", action="store_true", help="print what gpu_fleet_info returns")
    status.set_defaults(run=_status)
    commands.add_parser("doctor", help="check this host, and name the fix for each fault").set_defaults(run=_doctor)
    commands.add_parser("sample", help="do once what the timer does").set_defaults(run=_sample)
    options = parser.parse_args(arguments)
    try:
        if os.geteuid():
            raise LabError("This needs root, for etcd's key. Run it with sudo.")
        return int(options.run(options))
    except BrokenPipeError:
        return 1
    except (LabError, OSError) as error:
        sys.stderr.write(f"gpulab: {error}\n")
        return 1


def _status(options: argparse.Namespace) -> int:
    view = overview(load_config({}))
    sys.stdout.write(f"{json.dumps(view, indent=2) if options.json else status_text(view)}\n")
    return 0


def _doctor(options: argparse.Namespace) -> int:
    faults = 0
    for subject, healthy, text in diagnose(load_config({})):
        sys.stdout.write(f"{'ok' if healthy else 'FAULT':<6}{subject:<14}{text}\n")
        faults += not healthy
    return 1 if faults else 0


def _sample(options: argparse.Namespace) -> int:
    settings = load_timer_settings()
    try:
        member, warnings = sample(load_config({}), settings)
    except (LabError, OSError):
        write_metrics(settings.metrics_file, None, time.time())
        raise
    sys.stdout.writelines(f"{warning}\n" for warning in warnings)
    write_metrics(settings.metrics_file, fleet_view([member], {}, {}, time.time()), time.time())
    return 0
