"""Run fleet_move, and kill it as it calls a function of the engine: dying.py MODULE.FUNCTION."""

import importlib
import os
import runpy
import signal
import sys

PLUGINS = "ansible_collections.gpulab.core.plugins"


def die(*arguments):
    with open("/run/died", "w") as mark:
        mark.write(point)
    os.kill(os.getpid(), signal.SIGKILL)


point = sys.argv.pop()
name, function = point.split(".")
module = importlib.import_module(f"{PLUGINS}.module_utils._engine.{name}")
getattr(module, function)
setattr(module, function, die)
runpy.run_module(f"{PLUGINS}.modules.fleet_move", run_name="__main__")
