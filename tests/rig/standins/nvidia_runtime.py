"""Stands in for nvidia-container-runtime: runc, with the hook added to every container that it creates."""

from __future__ import annotations

import json
import os
import sys

HOOK = "/usr/bin/nvidia-container-runtime-hook"


def add_hook(bundle: str) -> None:
    with open(f"{bundle}/config.json") as file:
        config = json.load(file)
    hooks = config.setdefault("hooks", {}).setdefault("prestart", [])
    if all(hook["path"] != HOOK for hook in hooks):
        hooks.append({"path": HOOK, "args": [HOOK, "prestart"]})
    with open(f"{bundle}/config.json", "w") as file:
        json.dump(config, file, separators=(",", ":"))


if __name__ == "__main__":
    arguments = sys.argv[1:]
    if "create" in arguments:
        add_hook(arguments[arguments.index("--bundle") + 1] if "--bundle" in arguments else ".")
    os.execvp("runc", ["runc", *arguments])
