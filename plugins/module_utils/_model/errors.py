"""Failures that an admin can act on. Each message says what was asked, why it cannot be, and what to do."""

from __future__ import annotations

from collections.abc import Iterable


class LabError(Exception):
    """A failure whose message is fit to show as it is."""


class InvalidInput(LabError):
    """A declaration is malformed. Holds every problem that was found."""

    def __init__(self, problems: str | Iterable[str]) -> None:
        self.problems = (problems,) if isinstance(problems, str) else tuple(problems)
        super().__init__("\n".join(self.problems))


class Shortage(LabError):
    """A card or port is held by someone else, so the request may succeed after another change."""


class Unavailable(LabError):
    """etcd or Docker does not answer, so nothing further can be done in this run."""


def check_format(found: object, supported: int, what: str) -> None:
    """Refuse a stored document that this release does not know how to read."""
    if not isinstance(found, int):
        raise LabError(f"{what} has no format number, so gpulab.core did not write it. Restore or remove it.")
    if found > supported:
        raise LabError(
            f"{what} has format {found}, and this release reads up to format {supported}. Upgrade gpulab.core."
        )
