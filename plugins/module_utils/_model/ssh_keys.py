"""Public keys, as people paste them."""

from __future__ import annotations

import base64
import re

from .errors import InvalidInput
from .values import parse_each

MAX_KEYS = 64

_KEY = re.compile(r"(?:^|\s)((?:ssh|ecdsa|sk)-[\w@.-]+)[ \t]+([A-Za-z0-9+/]+={0,2})(?:\s|$)")


def parse_ssh_keys(value: object) -> tuple[str, ...]:
    """Lines for authorized_keys. One item may hold several, as a file of keys does."""
    keys = {key for item in parse_each(value, _parse_lines) for key in item}
    if len(keys) > MAX_KEYS:
        raise InvalidInput(f"{len(keys)} keys are more than the {MAX_KEYS} allowed. Remove those not in use.")
    return tuple(sorted(keys))


def _parse_lines(value: object) -> list[str]:
    if "PRIVATE KEY" in str(value):
        raise InvalidInput("this is a private key. Give the public one, from the .pub file, and replace this pair.")
    lines = [line.strip() for line in str(value).lstrip("\ufeff").splitlines()]
    keys = [line for line in lines if line and not line.startswith("#")]
    for key in keys:
        if not _is_whole(key):
            raise InvalidInput(
                f"{key[:40]!r} is not a whole public key. Paste the one line of the .pub file: ssh-ed25519 AAAA..."
            )
    return keys


def _is_whole(line: str) -> bool:
    """A key's body is a run of length-prefixed fields, the first of which repeats its type."""
    match = _KEY.search(line)
    if not match or len(match[2]) % 4 or len(line) > 4096 or "\0" in line:
        return False
    body, fields = base64.b64decode(match[2]), []
    while body:
        end = 4 + int.from_bytes(body[:4], "big")
        if end > len(body):
            return False
        fields.append(body[4:end])
        body = body[end:]
    return len(fields) > 1 and fields[0] == match[1].encode()
