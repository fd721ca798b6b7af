"""The steps of the playbook move. Certificates pass through the controller; files and secrets go host to host."""

from __future__ import annotations

import os
import socket
import ssl
from contextlib import closing
from typing import Any

from .._engine import session
from .._engine.receiving import check_offer, receive
from .._engine.sending import LOCK_PATIENCE, offer_of, send
from .._engine.views import container_view
from .._model.errors import LabError
from .._model.moves import Offer
from .._model.values import parse_name
from .._plan.moves import locate
from .._system import channel
from .._system.config import Config
from .._system.documents import decode, encode
from .module import LabModule, Result

MOVE: dict[str, Any] = {
    "step": {"type": "str", "required": True, "choices": ["locate", "send", "receive", "settle"]},
    "name": {"type": "str", "required": True},
    "peer": {"type": "dict", "default": {}},
    "source": {"type": "str", "default": ""},
    "address": {"type": "str", "default": ""},
    "port": {"type": "int", "default": 0},
    "interrupt_jobs": {"type": "bool", "default": False},
}

_CALL_PATIENCE = 600  # Seconds that the source waits for the target's call.


def move(module: LabModule) -> Result:
    steps = {"locate": _locate, "send": _send, "receive": _receive, "settle": _settle}
    return steps[module.params["step"]](module, parse_name(module.params["name"]))


def _locate(module: LabModule, name: str) -> Result:
    with module.changing() as run:
        if name in run.blocked:
            raise LabError(run.blocked[name])
        placement = run.fleet.placements.get(name)
        source, copies = locate(name, run.host.name, module.params["source"], placement, run.fleet.ledgers())
        certificate = channel.make_identity(f"to-{name}") if copies and run.writes else ""
        peer = {"host": run.host.name, "certificate": certificate}
        return {"changed": run.repaired, "source": source, "copies": copies, "peer": peer}


def _send(module: LabModule, name: str) -> Result:
    options, config = module.params, module.config
    if module.check_mode:
        with module.changing() as run:
            offer = offer_of(run, name, options["interrupt_jobs"])
        return {"changed": False, "peer": {"offer": encode(offer).decode()}}
    if not 0 <= options["port"] <= 65535:
        raise LabError(f"{options['port']} is not a port. Set move_port from 1 to 65535, or to 0 for any.")
    certificate = channel.make_identity(f"from-{name}")
    context = channel.context_for(f"from-{name}", options["peer"]["certificate"], server=True)
    with channel.listen(options["port"]) as listener:
        if not os.fork():
            try:
                _serve(config, listener, context, name, options["peer"]["host"], options["interrupt_jobs"])
            finally:
                os._exit(0)
        address, port = options["address"] or config.address, listener.getsockname()[1]
    return {"changed": False, "peer": {"address": address, "port": port, "certificate": certificate}}


def _serve(
    config: Config, listener: socket.socket, context: ssl.SSLContext, name: str, target: str, interrupt_jobs: bool
) -> None:
    """Outlives the task, which can then tell the target where to call."""
    os.setsid()
    os.chdir("/")
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    caller = channel.accept(listener, context, _CALL_PATIENCE)
    if caller:
        send(config, caller, name, target, interrupt_jobs)


def _receive(module: LabModule, name: str) -> Result:
    peer = module.params["peer"]
    if module.check_mode:
        with module.changing() as run:
            check_offer(run, Offer.load(decode(peer["offer"], "The source's description of the container")))
        return {"changed": True}
    context = channel.context_for(f"to-{name}", peer["certificate"], server=False)
    with session.changing(module.config, patience=LOCK_PATIENCE) as run:
        with closing(channel.connect(peer["address"], peer["port"], context)) as source:
            offer = receive(run, source)
    paths = [mount.source for mount in offer.version.spec.mounts if mount.is_host_path]
    for warning in (*run.warnings, *(f"{path} is a host path, and was not copied." for path in paths)):
        module.warn(warning)
    return {"changed": True, "container": container_view(run, name, run.ledger.containers[name])}


def _settle(module: LabModule, name: str) -> Result:
    with module.changing() as run:
        if name in run.blocked and run.writes:
            raise LabError(run.blocked[name])
        return {"changed": run.repaired}
