"""The fleet view as text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._model.sizes import show_size
from .._model.tables import table
from .._model.times import show_age

View = Mapping[str, Any]

_CARD_HEADER = ("GPU", "MODEL", "STATUS", "LOAD", "CONTAINER", "OWNER", "NOTES")
_CONTAINER_HEADER = ("CONTAINER", "OWNER", "STATE", "GPUS", "PORTS", "DISK", "NOTES")


def status_text(view: View) -> str:
    if not view["hosts"]:
        return "No host has reported yet. Run the playbook gpulab.core.site."
    lines = []
    for host in view["hosts"]:
        lines.append(f"{host['name']}: {', '.join(host_facts(host))}")
        cards = [_CARD_HEADER, *map(_card, host["gpus"])]
        containers = [_CONTAINER_HEADER, *map(container_row, host["containers"])]
        lines += [f"  {line}" for rows in (cards, containers) if rows[1:] for line in table(rows)]
        lines.append("")
    if view["owners"]:
        lines += table([("OWNER", "GPUS", "MAX", "GPU-HOURS (30 DAYS)", "BUSY"), *map(owner_row, view["owners"])])
    # A process's name is its user's to choose, and must not steer the admin's terminal.
    return "\n".join("".join(char if char.isprintable() else "?" for char in line) for line in lines).rstrip()


def host_facts(host: View) -> list[str]:
    free = sum(card["status"] == "free" for card in host["gpus"])
    facts = [f"{free} of {len(host['gpus'])} free"]
    facts += [f"disk {host['disk_used'] / host['disk_total']:.0%} full"] if host["disk_total"] else []
    age = "never sampled" if host["age"] is None else f"sampled {show_age(host['age'])} ago"
    facts.append(f"STALE: {age}" if host["stale"] else age)
    facts += [] if host["in_service"] else ["out of service"]
    return facts + ([host["error"]] if host["error"] else [])


def card_notes(card: View) -> list[str]:
    notes = [card["fault"]] if card["fault"] else []
    notes += ["to be vacated"] if card["container"] and not card["in_service"] else []
    return notes + [f"used without a claim by {user}" for user in card["intruders"]]


def container_row(container: View) -> tuple[str, ...]:
    notes = [f"expires {container['expires']}"] if container["expires"] else []
    if warning := container["warning"]:
        notes.append(f"loses its GPUs at {warning['deadline']} ({warning['reason']})")
    if reclaim := container["reclaimed"]:
        notes.append(f"GPUs taken back at {reclaim['time']} ({reclaim['reason']})")
    if move := container["moving"]:
        notes.append(f"moving from {move['from']} to {move['to']}")
    sizes = [show_size(size) if size is not None else "-" for size in (container["disk_used"], container["disk_size"])]
    return (
        container["name"],
        container["owner"],
        container["state"],
        str(len(container["gpus"])),
        " ".join(f"{number}->{inside}" for inside, number in container["ports"].items()) or "-",
        " of ".join(sizes) if container["disk_size"] else sizes[0],
        "; ".join(notes),
    )


def owner_row(owner: View) -> tuple[str, ...]:
    cap = "-" if owner["max_gpus"] is None else str(owner["max_gpus"])
    return owner["name"], str(owner["gpus"]), cap, f"{owner['gpu_hours']:.1f}", f"{owner['busy_gpu_hours']:.1f}"


def _card(card: View) -> tuple[str, ...]:
    return (
        str(card["index"]),
        card["model"],
        card["status"].replace("_", " "),
        "-" if card["utilization"] is None else f"{card['utilization']}%",
        card["container"] or "-",
        card["owner"] or "-",
        "; ".join(card_notes(card)),
    )
