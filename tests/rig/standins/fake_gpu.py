"""Change this host's stand-in GPUs. INDEX is a card's present index.

fake-gpu list                               show the driver and the cards
fake-gpu reset                              undo everything below
fake-gpu lose INDEX                         the card falls off the bus
fake-gpu reverse                            the indices turn round, as they may after a reboot
fake-gpu process INDEX PID                  that process of the host computes on the card
fake-gpu utilization INDEX PERCENT
fake-gpu idle                               no processes and no utilization on any card
fake-gpu unsupported INDEX                  memory, utilization and power answer "not supported"
fake-gpu mig INDEX                          the card is in MIG mode
fake-gpu model INDEX NAME
fake-gpu driver ok|mismatch|absent|hang
fake-gpu fail-start on|off                  the hook refuses to start GPU containers
"""

from __future__ import annotations

import fcntl
import json
import os
import stat
import sys
from typing import Any

DIRECTORY = "/var/lib/fake-gpu"
NUMBERS = ("minor", "bus", "numa_node", "memory_mib", "watts", "utilization", "lost", "unsupported", "mig")
FLAGS = {"lose": "lost", "unsupported": "unsupported", "mig": "mig"}
State = dict[str, Any]


def render(state: State) -> str:
    """The form that state.c reads."""
    lines = [f"{state['driver']} {state['fail_start']}"]
    for card in state["cards"]:
        lines.append(" ".join([card["uuid"], *(str(card[name]) for name in NUMBERS), card["name"]]))
        lines += [" ".join(map(str, [len(card[name]), *card[name]])) for name in ("nvlinks", "ancestors", "processes")]
    return "\n".join(lines) + "\n"


def save(state: State, directory: str = DIRECTORY) -> None:
    for name, text in (("state.json", json.dumps(state)), ("state", render(state))):
        with open(f"{directory}/{name}.new", "w") as file:
            file.write(text)
        os.replace(f"{directory}/{name}.new", f"{directory}/{name}")


def load(name: str) -> State:
    with open(f"{DIRECTORY}/{name}") as file:
        state: State = json.load(file)
    return state


def update_device_nodes(state: State) -> None:
    for path, (major, minor) in state["nodes"].items():
        if state["driver"] == "absent" and os.path.exists(path):
            os.unlink(path)
        elif state["driver"] != "absent" and not os.path.exists(path):
            os.mknod(path, stat.S_IFCHR, os.makedev(major, minor))
            os.chmod(path, 0o666)


def change(state: State, action: str, *values: str) -> None:
    cards = state["cards"]
    if action in FLAGS and len(values) == 1:
        cards[int(values[0])][FLAGS[action]] = 1
    elif action == "process" and len(values) == 2:
        cards[int(values[0])]["processes"].append(int(values[1]))
    elif action == "utilization" and len(values) == 2:
        cards[int(values[0])]["utilization"] = int(values[1])
    elif action == "model" and len(values) == 2:
        cards[int(values[0])]["name"] = values[1]
    elif action == "reverse" and not values:
        cards.reverse()
    elif action == "idle" and not values:
        for card in cards:
            card.update(processes=[], utilization=0)
    elif action == "driver" and values in (("ok",), ("mismatch",), ("absent",), ("hang",)):
        state["driver"] = values[0]
    elif action == "fail-start" and values in (("on",), ("off",)):
        state["fail_start"] = int(values[0] == "on")
    elif action == "reset" and not values:
        state.update(load("initial.json"))
    else:
        raise ValueError(action)


def show(state: State) -> None:
    for index, card in enumerate(state["cards"]):
        notes = [name for name in FLAGS.values() if card[name]] + [f"pid={pid}" for pid in card["processes"]]
        print(index, card["uuid"], f"/dev/nvidia{card['minor']}", card["name"], *notes)
    print(f"driver {state['driver']}, fail-start {'on' if state['fail_start'] else 'off'}", file=sys.stderr)


def main(arguments: list[str]) -> None:
    fcntl.flock(os.open(DIRECTORY, os.O_RDONLY), fcntl.LOCK_EX)
    state = load("state.json")
    if arguments == ["list"]:
        show(state)
        return
    if arguments != ["boot"]:
        try:
            change(state, *arguments)
        except (IndexError, TypeError, ValueError):
            sys.exit(__doc__)
        save(state)
    update_device_nodes(state)


if __name__ == "__main__":
    main(sys.argv[1:])
