"""How every use of a host begins."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .._system import progress
from .._system.config import Config
from .._system.lock import host_lock
from .arrivals import settle_arrivals
from .departures import settle_departures
from .fabric import repair_vfs, settle_grants
from .recovery import foresee_recovery, recover
from .run import Run


@contextmanager
def changing(config: Config, check_mode: bool = False, patience: float = 3600) -> Iterator[Run]:
    """Take the host, and finish what an earlier run left undone. Check mode takes nothing and writes nothing."""
    if check_mode:
        run = reading(config)
        settle_departures(run)
        foresee_recovery(run)
        settle_arrivals(run)
        _settle_fabric(run)
        yield run
        return
    with host_lock(patience):
        run = Run(config, writes=True)
        run.observe()
        settle_departures(run)
        recover(run)
        settle_arrivals(run)
        _settle_fabric(run)
        try:
            yield run
        finally:
            progress.report("")
            settle_grants(run)


def _settle_fabric(run: Run) -> None:
    settle_grants(run)
    repair_vfs(run)


def reading(config: Config) -> Run:
    run = Run(config, writes=False)
    run.observe()
    return run
