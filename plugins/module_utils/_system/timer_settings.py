"""The timer's settings. They are apart from config.json, which anyone may read, because a webhook's URL is a secret."""

from __future__ import annotations

from dataclasses import dataclass, field

from .config import CONFIG_DIRECTORY
from .files import read_document

TIMER_SETTINGS = CONFIG_DIRECTORY / "timer.json"
TIMER = "gpulab-sample.timer"


@dataclass(frozen=True)
class TimerSettings:
    enabled: bool = True
    interval: int = 60
    notice: int = 86400
    metrics_file: str = ""
    webhook_url: str = field(default="", repr=False)


def load_timer_settings() -> TimerSettings:
    return TimerSettings(**(read_document(TIMER_SETTINGS) or {}))
