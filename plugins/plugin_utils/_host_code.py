"""The sources of the host command gpulab, packed to travel as one argument of a task."""

from __future__ import annotations

import base64
import json
import zlib
from pathlib import Path

_PACKAGES = ("_model", "_plan", "_fabric", "_system", "_engine", "_cli")


def host_code() -> str:
    root = Path(__file__).parents[1] / "module_utils"
    files = sorted(path for package in _PACKAGES for path in (root / package).rglob("*.py"))
    sources = {str(path.relative_to(root)): path.read_text(encoding="utf-8") for path in files}
    return base64.b64encode(zlib.compress(json.dumps(sources).encode())).decode()
