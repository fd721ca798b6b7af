"""Sizes as people type them. Units are binary, as in Docker."""

from __future__ import annotations

import re
from decimal import Decimal

from .errors import InvalidInput

_UNITS = "BKMGTP"
_SIZE = re.compile(r"(\d{1,20}(?:\.\d{1,20})?)\s*(?:([KMGTP])(?:I?B)?|B)", re.ASCII)
_SMALLEST = 1 << 20
_LARGEST = 1 << 60


def parse_size(value: object) -> int:
    """Bytes, or 0 for no limit."""
    text = str(value).strip().upper()
    if text in ("0", "UNLIMITED"):
        return 0
    if re.fullmatch(r"\d+(\.\d+)?", text):
        raise InvalidInput(f"{value} has no unit. Write it as {value}G or {value}M.")
    if "," in text:
        raise InvalidInput(f"{value!r} has a comma. Use a decimal point and no separators, as in 20.5G.")
    match = _SIZE.fullmatch(text)
    if not match:
        raise InvalidInput(f"{value!r} is not a size. Write it as 512M, 20G or 1.5T, or as unlimited.")
    size = int(Decimal(match[1]) * 1024 ** _UNITS.index(match[2] or "B"))
    if not _SMALLEST <= size <= _LARGEST:
        raise InvalidInput(f"{value!r} is out of range. Give a size from 1M to 1024P, or unlimited.")
    return size


def show_size(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{size / 1024**power:.2f}".rstrip("0").rstrip(".") + _UNITS[power]


def show_limit(size: int) -> str:
    return show_size(size) if size else "unlimited"
