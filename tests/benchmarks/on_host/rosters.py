"""How an unchanged roster's time and memory grow from 50 records to 500. The containers are stopped."""

from statistics import median

from .calls import module

RUNS = 5


def measure():
    figures = {}
    try:
        for size in (50, 500):
            entries = [{"name": f"c{number}", "ports": [22], "env": {"NUMBER": number}} for number in range(size)]
            roster = {"containers": entries, "defaults": {"image": "gpulab-test/busybox", "state": "stopped"}}
            module("gpu_roster", **roster)
            runs = [module("gpu_roster", **roster) for _run in range(RUNS)]
            if any(run["changed"] or len(run["containers"]) != size for run in runs):
                raise SystemExit("The roster was not unchanged.")
            figures[f"{size} records"] = median(run["seconds"] for run in runs)
            figures[f"memory, {size} records"] = max(run["megabytes"] for run in runs)
    finally:
        module("gpu_roster", undeclared="remove")
    return figures
