"""What a provisioning module has to say: changes, unmet needs and warnings."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._model.errors import LabError


@dataclass
class Report:
    changes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def change(self, text: str) -> None:
        _add(self.changes, text)

    def refuse(self, text: str) -> None:
        """Note an unmet need and go on, so that one run lists them all."""
        _add(self.problems, text)

    def warn(self, text: str) -> None:
        _add(self.warnings, text)

    def stop_if_refused(self) -> None:
        if self.problems:
            raise Refused(" ".join(self.problems))


class Refused(LabError):
    """The report holds problems."""


def _add(texts: list[str], text: str) -> None:
    if text not in texts:
        texts.append(text)
