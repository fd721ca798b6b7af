"""Records as the JSON that etcd and Docker's labels hold."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from .._model.errors import LabError, check_format
from .._model.records import FORMAT

DAMAGE = (AttributeError, KeyError, TypeError, ValueError)  # What loading a document of the wrong shape raises.


def encode(record: Any) -> bytes:
    body = record if isinstance(record, dict) else asdict(record)
    return json.dumps({"format": FORMAT, **body}, separators=(",", ":"), sort_keys=True).encode()


def decode(data: bytes | str, what: str) -> dict[str, Any]:
    try:
        document = json.loads(data)
    except ValueError as error:
        raise LabError(f"{what} is not JSON, so gpulab.core did not write it. Restore or remove it.") from error
    check_format(document.pop("format", None) if isinstance(document, dict) else None, FORMAT, what)
    return dict(document)
