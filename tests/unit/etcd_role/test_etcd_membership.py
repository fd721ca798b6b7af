from __future__ import annotations

from dataclasses import replace

import pytest
from ansible_collections.gpulab.core.plugins.module_utils._etcd_role.member import can_spare
from ansible_collections.gpulab.core.plugins.module_utils._etcd_role.membership import Lab, decide
from ansible_collections.gpulab.core.plugins.module_utils._etcd_role.model import Lineage
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import LabError
from etcd_labs import OURS, altered, entry, lab
from hypothesis import given
from hypothesis import strategies as st


def actions(state: Lab) -> str:
    return " ".join(f"{host}:{action}" for host, action in decide(state).actions.items() if action != "client")


@pytest.mark.parametrize(("hosts", "members"), [(1, 1), (2, 1), (3, 3), (4, 3), (5, 5), (6, 5), (8, 5)])
def test_a_new_lab_gets_the_largest_odd_cluster_up_to_five(hosts: int, members: int) -> None:
    plan = decide(lab("abcdefgh"[:hosts]))
    assert list(plan.actions.values()) == ["found"] + ["join"] * (members - 1) + ["client"] * (hosts - members)


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        pytest.param(lab("dcba", "abc", new="d"), "c:keep b:keep a:keep", id="a new host listed first"),
        pytest.param(lab("ba", "a", new="b"), "a:keep", id="a second host"),
        pytest.param(lab("cba", "a", new="c"), "c:join b:join a:keep", id="a third host"),
        pytest.param(lab("abcde", "abc", new="e"), "a:keep b:keep c:keep d:join e:join", id="a fifth host"),
        pytest.param(lab("abc", "ab"), "a:keep b:keep c:join", id="growth that was interrupted"),
        pytest.param(lab("abc", "a", new="bc", limit="b"), "", id="a limit that would leave two members"),
        pytest.param(lab("abc", "a", new="bc", limit="bc"), "b:join c:join", id="a limit without the member"),
        pytest.param(lab("abc", limit="b"), "b:found", id="a limit on the first run"),
        pytest.param(lab("abc", "abc", wiped="a"), "a:join b:keep c:keep", id="data wiped"),
        pytest.param(lab("abc", "abc", new="a", limit="a"), "a:join", id="reinstalled, under a limit"),
        pytest.param(lab("abcd", "abc", unreachable="a"), "b:keep c:keep", id="unreachable is not replaced"),
        pytest.param(lab("abc", "abc", stopped="abc"), "a:keep b:keep c:keep", id="all stopped"),
        pytest.param(lab("abc", "abc", stopped="b", wiped="c"), "a:keep b:keep c:join", id="stopped and wiped"),
        pytest.param(lab("abcd", "abc", retired=("a",)), "b:keep c:keep d:join", id="retired"),
        pytest.param(lab("bcd", "abc", stopped="a", retired=("a",)), "b:keep c:keep d:join", id="dead and retired"),
    ],
)
def test_membership_is_sticky(state: Lab, expected: str) -> None:
    assert actions(state) == expected


def test_the_entries_of_all_wiped_and_retired_members_are_removed() -> None:
    assert set(decide(lab("abcdef", "abcde", wiped="ab", retired=("c",))).remove) == {"id-a", "id-b", "id-c"}


def test_nobody_joins_while_a_member_is_down() -> None:
    plan = decide(lab("abcde", "abcde", wiped="a", unreachable="e"))
    assert (plan.actions["a"], plan.remove) == ("client", ())
    assert "a cannot join etcd while e is down" in plan.warnings[0]


def test_a_member_missing_from_the_inventory_is_reported_and_kept() -> None:
    plan = decide(lab("bcd", "abc"))
    assert (plan.members, plan.remove) == (("a", "b", "c"), ())
    assert "a left the inventory" in plan.warnings[0]


def test_a_join_that_never_started_is_done_again() -> None:
    live = (entry("a"), entry("b", name="", client_url="", learner=True, up=False))
    state = altered(lab("abc", "a", new="b"), "ac", live=live)
    assert (actions(state), decide(state).remove) == ("a:keep b:join c:join", ("id-b",))


def test_a_restore_founds_a_later_generation_on_the_former_members() -> None:
    state = lab("dabc", "abc", restore_on="b")
    assert actions(state) == "a:join b:found c:join"
    assert decide(state).lineage == Lineage("ours", 11)


def test_a_majority_that_missed_a_restore_follows_the_restored_host() -> None:
    restored = Lineage("ours", 11)
    state = altered(lab("abc", "abc"), "c", lineage=restored, data=restored, live=(entry("c"),))
    assert actions(state) == "a:join b:join c:keep"
    assert decide(state).endpoints == (entry("c").client_url,)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (lab("a", "a", wiped="a"), "data is gone on a.*etcd_restore"),
        (lab("ab", "a", new="a"), "data is gone on a"),
        (lab("abc", "abc", wiped="ab"), "data is gone on a, b"),
        (lab("ab", "a", new="b", unreachable="a"), "a did not answer and may hold one"),
        (lab("ab", "a", retired=("a",)), "would leave no member"),
        (lab("a", retired=("a",)), "none can be an etcd member"),
        (lab("abc", "abc", tls=False), "runs with TLS"),
        (lab("abc", "abc", restore_on="a", limit="a"), "b, c would stay behind"),
        (
            altered(lab("abc", "abc", restore_on="a", unreachable="bc"), "a", live=tuple(map(entry, "abc"))),
            "still runs on b, c",
        ),
        (lab("abc", "abc", restore_on="x"), "one of a, b, c"),
        (altered(lab("ab", "a"), "b", lineage=Lineage("theirs", 99)), "different etcd clusters: a / b"),
        (altered(lab("a", "a"), "a", name="old"), "a is the etcd member old"),
        (altered(lab("a"), "a", busy_ports=(2379,)), "port 2379.*etcd_client_port"),
        (altered(lab("ab"), "a", address="127.0.0.1"), "Set etcd_address"),
        (altered(lab("abc"), "ab", address="192.0.2.1"), "a and b both use"),
        (replace(lab("ab"), hosts=("a",)), "b: not in the group"),
    ],
)
def test_refusals_name_the_cause(state: Lab, message: str) -> None:
    with pytest.raises(LabError, match=message):
        decide(state)


@given(st.data())
def test_no_mishap_founds_a_second_cluster_or_drops_a_member_with_data(data: st.DataObject) -> None:
    hosts = data.draw(st.permutations("abcdefg"))[: data.draw(st.integers(1, 7))]
    some = st.lists(st.sampled_from(hosts), unique=True, max_size=2)
    members = data.draw(st.lists(st.sampled_from(hosts), unique=True, min_size=1, max_size=5))
    new, wiped, stopped, unreachable, skipped = map(data.draw, [some] * 5)
    limit = [host for host in hosts if host not in skipped]
    state = lab(hosts, members, new=new, wiped=wiped, stopped=stopped, unreachable=unreachable, limit=limit)
    try:
        plan = decide(state)
    except LabError:
        return
    assert not plan.founder or set(new) - set(unreachable) == set(hosts)
    assert plan.founder or set(members) <= set(plan.members)
    assert len(plan.members) <= 5
    assert len(plan.members) % 2 == 1 or len(plan.members) == len(members)
    for host in (host for host, survey in state.surveys.items() if survey.data == OURS):
        assert plan.actions.get(host, "keep") == "keep"
        assert f"id-{host}" not in plan.remove


@pytest.mark.parametrize(
    ("members", "down", "allowed"),
    [
        ("a", "", True),
        ("ab", "", True),
        ("abc", "", True),
        ("abc", "c", False),
        ("abc", "a", True),
        ("abcde", "e", True),
        ("abcde", "de", False),
    ],
)
def test_a_restart_never_costs_a_quorum_that_could_be_kept(members: str, down: str, allowed: bool) -> None:
    assert can_spare("a", [entry(host, up=host not in down) for host in members]) is allowed
