"""One look at a task that runs under async. The action plugin of gpu_wait repeats it, and shows the progress."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Any

from .._system import progress

WAIT: dict[str, Any] = {"job": {"type": "dict", "required": True}, "interval": {"type": "float", "default": 5}}


def look(job: dict[str, Any], interval: float) -> dict[str, Any]:
    if "results_file" not in job:
        return {"failed": True, "msg": "job is not the registered result of a task with async and poll: 0."}
    path = Path(job["results_file"])
    deadline = time.monotonic() + interval
    while True:
        try:
            result = json.loads(path.read_bytes())
        except FileNotFoundError:
            return {"failed": True, "msg": f"{path} is gone. Wait for a job once, as the user who started it."}
        except ValueError:  # Being written.
            result = {"started": True}
        if "started" not in result:
            path.unlink()
            return {"outcome": result}
        if time.monotonic() > deadline:
            return {"progress": progress.latest()}
        time.sleep(0.05)
