"""Telling a chat or a mail gateway about an event."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._model.errors import LabError
from .libraries import library

_TIMEOUT = 10


def post(url: str, event: Mapping[str, Any]) -> None:
    """The error never quotes the URL, which is often the only credential."""
    try:
        status = library("requests").post(url, json=event, timeout=_TIMEOUT, allow_redirects=False).status_code
    except (OSError, ValueError) as error:
        raise LabError(f"The webhook does not answer ({type(error).__name__}). Check gpu_host_webhook_url.") from None
    if not 200 <= status < 300:
        raise LabError(f"The webhook answered with status {status}. Check gpu_host_webhook_url.")
