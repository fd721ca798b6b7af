"""The fleet view as one page that needs no other file and runs no script."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from ..module_utils._cli.status import card_notes, container_row, host_facts, owner_row
from ..module_utils._plan.fleet_view import STATUSES

View = Mapping[str, Any]

_STYLE = """
body { font: 14px/1.35 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 1280px; margin: 24px auto;
  padding: 0 16px; overflow-wrap: anywhere }
h1 { font-size: 22px; margin: 0 } h2 { font-size: 17px; margin: 26px 0 6px } h3 { font-size: 15px; margin: 0 }
p { margin: 0 } header p, .about p, .card .minor { color: #465161; font-size: 12px }
.legend { display: flex; flex-wrap: wrap; gap: 6px; margin: 10px 0 14px } .legend span { padding: 3px 9px }
.host { display: grid; grid-template-columns: 168px 1fr; gap: 10px; padding: 8px 0; border-top: 1px solid #d9dee5 }
.cards { display: grid; grid-template-columns: repeat(8, 1fr); gap: 6px }
.card { padding: 5px 7px; font-size: 13px } .card p:first-child { display: flex; justify-content: space-between }
.card, .legend span { border-radius: 4px; border-left: 4px solid }
.free.free { background: #e0f4e4; border-color: #2b8a3e } .busy.busy { background: #dbe9fc; border-color: #1c64c4 }
.idle.idle { background: #fff1c9; border-color: #c98a00 } .faulty.faulty { background: #fddede; border-color: #c62828 }
.unknown.unknown { background: #eceef1; border-color: #7b8594 }
.out_of_service.out_of_service { background: #ebe4f5; border-color: #7552a8 }
.stale .card { border-left-style: dotted } .alert.alert { color: #a31515; font-weight: 600; font-size: 12px }
table { border-collapse: collapse; overflow-wrap: break-word } .table { overflow-x: auto }
th, td { text-align: left; padding: 4px 22px 4px 0; border-bottom: 1px solid #e3e7ec; max-width: 380px }
th { font-size: 12px; color: #465161 }
@media (max-width: 1180px) { .cards { grid-template-columns: repeat(4, 1fr) } }
@media (max-width: 640px) { .host { grid-template-columns: 1fr } }
"""


def fleet_page(view: View) -> str:
    hosts = view["hosts"]
    counts = Counter(card["status"] for host in hosts for card in host["gpus"])
    legend = [_text("span", f"{counts[status]} {status.replace('_', ' ')}", status) for status in STATUSES]
    containers = [(host["name"], *container_row(item)) for host in hosts for item in host["containers"]]
    summary = f"{len(hosts)} host{'s' * (len(hosts) != 1)} and {sum(counts.values())} GPUs, at {view['time']}"
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">",
            f"<title>GPU fleet</title><style>{_STYLE}</style></head><body>",
            _box("header", [_text("h1", "GPU fleet"), _text("p", summary), _box("div", legend, "legend")]),
            *map(_host, hosts),
            _table(
                "Owners",
                ("Owner", "GPUs", "Cap", "GPU-hours in 30 days", "Of those busy"),
                map(owner_row, view["owners"]),
            ),
            _table("Containers", ("Host", "Container", "Owner", "State", "GPUs", "Ports", "Disk", "Notes"), containers),
            "</body></html>\n",
        ]
    )


def _host(host: View) -> str:
    alerts = ("STALE", "out of service", host["error"] or "STALE")
    about = [_text("h3", host["name"])]
    about += [_text("p", model) for model in sorted({card["model"] for card in host["gpus"]})]
    about += [_text("p", fact, "alert" if fact.startswith(alerts) else "") for fact in host_facts(host)]
    parts = [_box("div", about, "about"), _box("div", map(_card, host["gpus"]), "cards")]
    return _box("section", parts, "host stale" if host["stale"] else "host")


def _card(card: View) -> str:
    status = "off" if card["status"] == "out_of_service" else card["status"]
    load = f" {card['utilization']}%" if status == "busy" and card["utilization"] is not None else ""
    lines = [_box("p", [_text("span", f"GPU {card['index']}"), _text("span", status + load)], "minor")]
    if card["container"]:
        lines += [_box("p", [_text("b", card["owner"])]), _text("p", card["container"])]
    lines += [_text("p", f"until {card['expires'][:10]}", "minor")] if card["expires"] else []
    lines += [_text("p", note, "alert") for note in card_notes(card)]
    return _box("div", lines, f"card {card['status']}")


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = [_box("tr", [_text("td", cell) for cell in row]) for row in rows]
    table = _box("table", [_box("tr", [_text("th", cell) for cell in header]), *body])
    return _text("h2", title) + _box("div", [table], "table") if body else ""


def _text(tag: str, text: str, classes: str = "") -> str:
    """The only way by which data gets into the page."""
    return _box(tag, [escape(text)], classes)


def _box(tag: str, markup: Iterable[str], classes: str = "") -> str:
    attribute = f' class="{escape(classes)}"' if classes else ""
    return f"<{tag}{attribute}>{''.join(markup)}</{tag}>"
