"""Dates and durations as people type them. An instant is in seconds since 1970, and a date is a day in UTC."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta, timezone

from .errors import InvalidInput

_NEVER = ("", "never")
_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_WORDS = r"w(?:eeks?)?|d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
_PART = re.compile(rf"([0-9]{{1,9}}(?:\.[0-9]{{1,9}})?)\s*({_WORDS})\s*")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_STAMP = "%Y-%m-%dT%H:%M:%SZ"


def parse_expiry(value: object) -> str:
    """A day, an instant in UTC, or nothing. YAML gives a date, a datetime or a string, by how it was written."""
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    if text.lower() in _NEVER:
        return ""
    try:
        if not _DAY.match(text) or not "2000" <= text[:4] <= "2999":
            raise ValueError(text)
        if _DAY.fullmatch(text):
            return date.fromisoformat(text).isoformat()
        moment = datetime.fromisoformat(re.sub(r"\s*[Zz]$", "+00:00", text))
    except ValueError:
        raise InvalidInput(
            f"{text[:60]!r} is not a date. Write it as 2030-06-30, as 2030-06-30T18:00:00+02:00, or as never."
        ) from None
    return stamp(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp())


def end_of(expiry: str) -> float:
    """A day lasts until its end."""
    moment = datetime.fromisoformat(expiry.rstrip("Z")).replace(tzinfo=timezone.utc)
    return (moment + timedelta(days=1 if _DAY.fullmatch(expiry) else 0)).timestamp()


def parse_duration(value: object) -> int:
    """Seconds, or 0 for never."""
    text = str(value).strip().lower()
    if text in (*_NEVER, "0"):
        return 0
    if re.fullmatch(r"[0-9.]+", text):
        raise InvalidInput(f"{value} has no unit. Write it as {value}h or {value}d.")
    seconds = round(sum(float(number) * _UNITS[unit[0]] for number, unit in _PART.findall(text[:100])))
    if len(text) > 100 or _PART.sub("", text) or not 0 < seconds <= 3650 * _UNITS["d"]:
        raise InvalidInput(f"{text[:60]!r} is not a duration of up to ten years. Write 90m, 12h, 2d or never.")
    return seconds


def show_duration(seconds: int) -> str:
    """Exactly, in a form that can be parsed again."""
    if not seconds:
        return "never"
    return next(f"{seconds // size}{unit}" for unit, size in _UNITS.items() if unit != "w" and not seconds % size)


def show_age(seconds: float) -> str:
    unit = next((unit for unit in "dhm" if seconds >= 2 * _UNITS[unit]), "s")
    return f"{int(seconds // _UNITS[unit])}{unit}"


def stamp(instant: float) -> str:
    return datetime.fromtimestamp(instant, timezone.utc).strftime(_STAMP)
