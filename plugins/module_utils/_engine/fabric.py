"""Keeping the local copy of the VF claims in line with the records, and repairing the VFs that nobody has."""

from __future__ import annotations

from dataclasses import replace

from .._fabric.layout import Grant, read_grants
from .._model.errors import LabError
from .._model.fabric import VirtualFunction
from .._model.spec import PAUSED, STARTED
from .._system import fabric
from .run import Run


def settle_grants(run: Run) -> None:
    """A start adds its own grant. This takes away those of containers that were stopped, and replaces lost ones."""
    if not run.host.fabric.pfs:
        return
    found, records = read_grants(), run.ledger.containers
    # Until a change is finished or undone, either version may be the one that Docker has to start.
    wanted = {key: grant for key, grant in found.items() if grant.name in records and records[grant.name].pending}
    for record in records.values():
        if not record.pending and record.state in (STARTED, PAUSED) and record.version.vfs:
            wanted[record.docker_id] = Grant(record.name, list(record.version.vfs))
    if wanted != found:
        run.repaired = True
        try:
            if run.writes:
                fabric.write_grants(wanted)
        except OSError as error:  # Such as a full disk, which this very run may be meant to clear.
            run.warn(f"The list of who may attach which VF could not be updated: {error}")


def repair_vfs(run: Run) -> None:
    """A VF that is still lent is the poststop hook's work, which may be under way. Finishing that is no change."""
    for vf in run.host.fabric.vfs:
        borrower = run.host.containers.get(vf.lent_to)
        overdue = vf.lent_to and not (borrower and borrower.live)
        if vf.in_order and not overdue:
            continue
        run.repaired |= not vf.lent_to
        if run.writes:
            try:
                fabric.restore(vf.pci_address)
            except LabError as error:
                run.warn(f"A VF of {vf.pf} could not be restored: {error}")
                _write_off(run, vf)


def _write_off(run: Run, lost: VirtualFunction) -> None:
    """For this run it is astray, so that it is not handed out ahead of those that are home."""
    vfs = tuple(replace(vf, interface="", lent_to="") if vf == lost else vf for vf in run.host.fabric.vfs)
    run.host = replace(run.host, fabric=replace(run.host.fabric, vfs=vfs))
