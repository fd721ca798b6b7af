from __future__ import annotations

from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._cli.metrics import metrics_text
from ansible_collections.gpulab.core.plugins.module_utils._cli.status import status_text
from ansible_collections.gpulab.core.plugins.module_utils._model.host import GpuProcess
from ansible_collections.gpulab.core.plugins.module_utils._plan.fleet_view import fleet_view
from ansible_collections.gpulab.core.plugins.module_utils._provision.host_command import install_code, plan_timer
from ansible_collections.gpulab.core.plugins.module_utils._provision.report import Report
from ansible_collections.gpulab.core.plugins.plugin_utils._fleet_page import fleet_page
from ansible_collections.gpulab.core.plugins.plugin_utils._host_code import host_code
from fleets import NOON, member, record
from prometheus_client.parser import text_string_to_metric_families

OWNERS = ("<script>", 'a"b', "back\\slash &amp; {{ 1 }}")
CARDS = {0: {"utilization": 97}, 2: {"utilization": None}, 3: {"fault": "is lost"}, 4: {"processes": (GpuProcess(7),)}}


def view_of(hosts: int, age: int = 0) -> dict[str, Any]:
    records = [record(f"c{index}", index, owner=owner, expires="2031-01-31") for index, owner in enumerate(OWNERS)]
    return fleet_view([member(f"lab{number}", *records, cards=CARDS) for number in range(hosts)], {}, {}, NOON + age)


class Page(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.tags: list[tuple[str, dict[str, str | None]]] = []
        self.texts: list[str] = []
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data: str) -> None:
        self.texts.append(data)


def test_each_card_has_its_status_and_a_stale_load_is_unknown() -> None:
    def statuses(age: int) -> list[str]:
        return [card["status"] for card in view_of(1, age)["hosts"][0]["gpus"][:6]]

    assert statuses(0) == ["busy", "idle", "unknown", "faulty", "busy", "free"]
    assert statuses(3600) == ["unknown", "unknown", "unknown", "faulty", "free", "free"]
    assert "STALE: sampled 60m ago" in status_text(view_of(1, 3600))


@pytest.mark.parametrize("hosts", [1, 20])
def test_the_page_has_every_card_and_shows_owners_as_typed(hosts: int) -> None:
    page = Page(fleet_page(view_of(hosts)))
    assert [text for text in page.texts if text.startswith("lab")][:hosts] == [f"lab{n}" for n in range(hosts)]
    assert sum((attributes.get("class") or "").startswith("card ") for tag, attributes in page.tags) == 8 * hosts
    assert [page.texts.count(owner) for owner in OWNERS] == [2 * hosts + 1] * 3
    assert page.texts.count("used without a claim by process 7") == hosts
    assert page.texts.count(f"{hosts * 0.05:.1f}") >= 3  # Three minutes on each host.
    assert not [tag for tag, attributes in page.tags if tag == "script" or {"src", "href"} & attributes.keys()]


def test_the_metrics_parse_and_leave_out_what_is_unknown() -> None:
    def values(view: Any, name: str, label: str) -> dict[str | None, float]:
        samples = [
            item for family in text_string_to_metric_families(metrics_text(view, NOON)) for item in family.samples
        ]
        return {item.labels.get(label): item.value for item in samples if item.name == f"gpulab_{name}"}

    assert values(view_of(1), "container_gpus", "owner") == dict.fromkeys(OWNERS, 1)
    loads = values(view_of(1), "gpu_utilization_ratio", "uuid")
    assert loads["GPU-0"] == 0.97 and "GPU-2" not in loads
    assert values(None, "sample_success", "") == {None: 0}


def test_the_host_command_is_installed_once_and_older_releases_go(tmp_path: Path) -> None:
    for name in ("oldest", "previous"):
        (tmp_path / name).mkdir()
    (tmp_path / "current").symlink_to("previous")
    first, second = Report(), Report()
    for report in (first, second):
        install_code(host_code(), report, False, tmp_path)
    assert first.changes and not second.changes
    assert {path.name for path in tmp_path.iterdir()} == {"current", "previous", (tmp_path / "current").resolve().name}
    sources = [path.read_text() for path in (tmp_path / "current/gpulab").rglob("*.py")]
    assert (tmp_path / "current/gpulab/_cli/main.py").exists()
    assert not [text for text in sources if "from ansible" in text or "from .._provision" in text]


def test_bad_timer_settings_are_all_named() -> None:
    report = Report()
    given = {"sample_interval": "60", "reclaim_notice": "0", "webhook_url": "hooks/token", "metrics_file": "x.prom"}
    plan_timer({**given, "timer": True}, report)
    assert [problem.split()[0].rstrip(":") for problem in report.problems] == [f"gpu_host_{name}" for name in given]
    assert "token" not in " ".join(report.problems)
