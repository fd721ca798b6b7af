"""Parsers for the plain values of a declaration. Each returns one canonical form, so equal values compare equal."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from .errors import InvalidInput

Parser = Callable[[Any], Any]

MAX_NAME = 48
MAX_ENV_BYTES = 64 * 1024
ALL = "all"

_NAME = re.compile(rf"[A-Za-z0-9][A-Za-z0-9_.-]{{0,{MAX_NAME - 1}}}")
_IMAGE = re.compile(r"(?:[A-Za-z0-9.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*(?::\w[\w.-]{0,127})?(?:@sha256:[0-9a-f]{64})?")
_OUR_VARIABLES = ("NVIDIA_VISIBLE_DEVICES",)


def parse_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise InvalidInput(f"{value!r} is not text. Put it in quotes.")
    text = str(value).strip()
    if len(text) > 1024 or not text.isprintable():
        raise InvalidInput(f"{text[:60]!r} must be one line of at most 1024 printable characters.")
    return text


def parse_name(value: object) -> str:
    name = parse_text(value)
    if not _NAME.fullmatch(name):
        raise InvalidInput(
            f"{name[:60]!r} is not a valid name. Use at most {MAX_NAME} letters, digits, '_', '.' and '-', "
            "starting with a letter or digit."
        )
    return name


def parse_flag(value: object) -> bool:
    text = str(value).strip().lower()
    if text not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise InvalidInput(f"{value!r} is neither true nor false.")
    return text in ("true", "yes", "on", "1")


def parse_count(value: object) -> int:
    text = str(value).strip()
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise InvalidInput(f"{value!r} is not a whole number of 0 or more.")
    return int(text)


def parse_gpus(value: object) -> int | str:
    if str(value).strip().lower() == ALL:
        return ALL
    try:
        return parse_count(value)
    except InvalidInput:
        raise InvalidInput(f"{value!r} is not a count. Give 0, 1, 2, ... or all; gpu_ids names exact cards.") from None


def parse_gpu_ids(value: object) -> tuple[str, ...]:
    uuids = [parse_text(item) for item in as_list(value)]
    for uuid in uuids:
        if not uuid.startswith("GPU-"):
            raise InvalidInput(f"{uuid!r} is not a UUID (GPU-...). Indices shift; nvidia-smi -L shows the UUIDs.")
        if uuids.count(uuid) > 1:
            raise InvalidInput(f"{uuid} is listed twice. List each card once.")
    return tuple(sorted(uuids))


def parse_cpus(value: object) -> float:
    """Cores, or 0 for no limit."""
    text = str(value).strip().lower()
    try:
        cpus = 0.0 if text == "unlimited" else float(text)
    except ValueError:
        cpus = math.nan
    if not (cpus == 0 or 0.01 <= cpus < math.inf):
        raise InvalidInput(f"{value!r} is not a number of cores. Write it as 8 or 0.5, or as unlimited.")
    return round(cpus, 2)


def choice(*allowed: str) -> Parser:
    def parse(value: object) -> str:
        if str(value).strip() not in allowed:
            raise InvalidInput(f"{value!r} is not one of {', '.join(allowed)}.")
        return str(value).strip()

    return parse


def parse_image(value: object) -> str:
    """The short form with a tag, so that ubuntu and docker.io/library/ubuntu:latest are one image."""
    image = parse_text(value)
    if not _IMAGE.fullmatch(image):
        raise InvalidInput(f"{image!r} is not an image name. Write it in lower case, as in ubuntu:24.04.")
    image = re.sub(r"^((index\.)?docker\.io/)?(library/(?=[^/]+$))?", "", image)
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"


def parse_command(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        try:
            value = shlex.split(value)
        except ValueError as error:
            raise InvalidInput(f"it cannot be split into words ({error}). Give it as a list.") from None
    words = as_list(value)
    for word in words:
        if isinstance(word, bool) or not isinstance(word, (str, int)) or "\0" in str(word):
            raise InvalidInput(f"the argument {word!r} is not text. Put it in quotes.")
    if sum(len(str(word).encode()) for word in words) > MAX_ENV_BYTES:
        raise InvalidInput(f"it is longer than {MAX_ENV_BYTES} bytes. Put it in a script.")
    return tuple(str(word) for word in words)


def parse_env(value: object) -> dict[str, str]:
    """Messages name keys and never quote values, because this also reads secret_env."""
    if not isinstance(value, Mapping):
        raise InvalidInput("it must be a mapping, as in {NAME: value}.")
    problems = [problem for problem in map(_variable_problem, value, value.values()) if problem]
    if problems:
        raise InvalidInput(problems)
    env = {key: str(value[key]) for key in sorted(value)}
    if sum(len(f"{key}={text}".encode()) for key, text in env.items()) > MAX_ENV_BYTES:
        raise InvalidInput(f"it is larger than {MAX_ENV_BYTES} bytes. Put large values in a file on a volume.")
    return env


def _variable_problem(key: object, value: object) -> str:
    if not isinstance(key, str) or not re.fullmatch(r"[^=\s\0]+", key):
        return f"{str(key).partition('=')[0]!r} is not a variable name. A name is text with no '=' or space."
    if key in _OUR_VARIABLES:
        return f"{key} follows the cards that the container holds. Remove it, and use gpus or gpu_ids."
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        kind = "empty" if value is None else f"a {'boolean' if isinstance(value, bool) else 'number or structure'}"
        return f'YAML read the value of {key} as {kind}, which loses how it was written. Quote it: {key}: "...".'
    if "\0" in str(value):
        return f"the value of {key} holds a NUL character, which no variable can. Remove it."
    return ""


def as_list(value: object) -> list[Any]:
    """A lone value stands for a list of one."""
    if isinstance(value, Mapping):
        raise InvalidInput("it must be a list, not a mapping. Start each item with '- '.")
    if isinstance(value, (list, tuple)):
        return list(value)
    return [] if value is None or value == "" else [value]


def parse_each(value: object, parse: Parser) -> list[Any]:
    """Parse every item of a list, and report all that are wrong."""
    items, problems = [], list[str]()
    for item in as_list(value):
        try:
            items.append(parse(item))
        except InvalidInput as error:
            problems += error.problems
    if problems:
        raise InvalidInput(problems)
    return items
