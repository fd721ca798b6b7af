"""What each figure is held against."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: str
    against: str
    theirs: str
    at_most: float = 0  # Times as long.
    faster: float = 0  # At least this many times.

    def row(self, figures: Mapping[str, float]) -> tuple[list[str], bool]:
        ours, theirs = figures[self.ours], figures[self.theirs]
        cells = [self.work, _seconds(ours), self.against, _seconds(theirs)]
        if self.faster:
            met = theirs / ours >= self.faster
            return [*cells, f"{theirs / ours:.1f}× faster", f"at least {self.faster:g}×"], met
        met = ours / theirs <= self.at_most
        return [*cells, f"{ours / theirs:.2f}× as long", f"at most {self.at_most:g}×"], met


@dataclass(frozen=True)
class Bound:
    work: str
    ours: str
    under: int
    unit: str
    scale: int = 1

    def row(self, figures: Mapping[str, float]) -> tuple[list[str], bool]:
        figure = figures[self.ours] * self.scale
        return [
            self.work,
            f"{figure:.0f} {self.unit}",
            "",
            "",
            "",
            f"under {self.under} {self.unit}",
        ], figure < self.under


TARGETS: tuple[Comparison | Bound, ...] = (
    Comparison("Downtime of a GPU change", "change", "`docker restart`", "docker restart", at_most=1.5),
    Comparison("The same", "change", "An empty disk", "change, empty disk", at_most=1.15),  # Equal, but for noise.
    Comparison("The same", "change", "`cp -rf -p`", "cp -rf -p", faster=15),
    Comparison("The same", "change", "A tar pipe", "tar pipe", faster=15),
    Comparison("The same", "change", "`docker commit`", "docker commit", faster=15),
    Comparison("Pause of a snapshot", "snapshot pause", "`cp -a --reflink`", "cp -a --reflink", faster=3),
    Comparison("Playbook, 50 unchanged", "unchanged", "A `docker_container` loop", "loop, unchanged", faster=15),
    Comparison("The same", "unchanged", "A one-task ping play", "ping", at_most=2),
    Comparison("Creating those 50", "creating", "The same loop", "loop, creating", faster=3),
    Comparison("Unchanged roster of 500", "500 records", "One of 50", "50 records", at_most=10),
    Bound("Its peak memory", "memory, 500 records", 100, "MB"),
    Bound("Choosing 8 of 16 GPUs", "8 of 16", 250, "ms", scale=1000),
    Comparison("Fleet view of 100 hosts", "100 hosts", "10 hosts", "10 hosts", at_most=13),  # Linear, but for noise.
)


def table(figures: Mapping[str, float]) -> Iterator[str]:
    """In Markdown, for docs/speed.md."""
    yield "| Work | Took | Against | Took | Ratio | Target | Met |"
    yield "|---|---|---|---|---|---|---|"
    for target in TARGETS:
        if target.ours in figures:
            cells, met = target.row(figures)
            yield f"| {' | '.join(cells)} | {'yes' if met else '**no**'} |"


def _seconds(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s"
