"""Running and timing commands and modules."""

import json
import os
import subprocess
import time

PYTHON = "env PYTHONPATH=/opt/rig/python PYTHONPYCACHEPREFIX=/var/cache/rig-bytecode python3"


def shell(command):
    return subprocess.run(
        ["bash", "-euo", "pipefail", "-c", command], stdout=subprocess.PIPE, text=True, check=True
    ).stdout.strip()


def timed(command):
    shell("sync")
    began = time.perf_counter()
    shell(command)
    return time.perf_counter() - began


def module(which, **arguments):
    """Its result, with the `seconds` that it took and the `megabytes` of its peak resident memory."""
    command = [*PYTHON.split(), "-m", f"ansible_collections.gpulab.core.plugins.modules.{which}"]
    began = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdin.write(json.dumps({"ANSIBLE_MODULE_ARGS": arguments}))
        process.stdin.close()
        result = json.loads(process.stdout.read())
        usage = os.wait4(process.pid, 0)[2]
    if result.get("failed"):
        raise SystemExit(result["msg"])
    return {**result, "seconds": time.perf_counter() - began, "megabytes": usage.ru_maxrss * 1024 / 1e6}
