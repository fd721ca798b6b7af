"""The life of a lab's etcd, in order. It starts from three hosts that `site` has taken from bare to running."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import pytest
from shared.rig import PlaybookResult, Rig
from shared.sabotage import sabotaged

ROLE = Path(__file__).parents[1] / "etcd.yml"
MEMBERS = ["lab1", "lab2", "lab3"]
PKI = "/etc/gpulab/pki"
STATE = "/var/lib/gpulab-etcd"
SNAPSHOTS = "/var/backups/gpulab-etcd"
UNREACHABLE = 4  # ansible-playbook's exit status


def role(rig: Rig, *args: str, check: bool = True, **variables: Any) -> PlaybookResult:
    return rig.playbook(ROLE, variables, args, check)


def etcdctl(rig: Rig, command: str, host: str = "lab1") -> str:
    return rig.out(f"gpulab-etcdctl --dial-timeout=60s --command-timeout=60s {command}", host)


def voters(rig: Rig, host: str = "lab1") -> dict[str, int]:
    listed = json.loads(etcdctl(rig, "member list -w json", host))["members"]
    return {member["name"]: member["ID"] for member in listed if not member.get("isLearner")}


def endpoint(rig: Rig, host: str) -> str:
    return f"https://{rig.addresses[host]}:2379"


def endpoints(rig: Rig, host: str) -> list[str]:
    return list(json.loads(rig.out("cat /etc/gpulab/etcd.json", host))["endpoints"])


def on_member(rig: Rig, host: str, command: str) -> str:
    """etcdctl against this host's own member only, until it answers."""
    line = f". /etc/gpulab/etcdctl.env; ETCDCTL_ENDPOINTS={endpoint(rig, host)} etcdctl {command} && echo answered"
    answer = rig.wait_for(lambda: rig.out(line, host, check=False), f"etcd on {host}")
    return answer.removesuffix("answered").strip()


def unit(rig: Rig, host: str, name: str) -> str:
    return rig.out(f"systemctl show --value -p {name} gpulab-etcd", host)


def container(rig: Rig, host: str, **options: Any) -> dict[str, Any]:
    result = rig.module("gpu_container", options, host)
    assert not result.get("failed"), result
    return dict(result["container"])


def cards(described: dict[str, Any]) -> set[str]:
    return {gpu["uuid"] for gpu in described["gpus"]}


def running(rig: Rig, host: str) -> list[str]:
    return sorted(rig.out("docker ps --format '{{.Names}}'", host).split())


def test_three_hosts_are_one_cluster_and_run_their_containers(rig: Rig) -> None:
    assert sorted(voters(rig)) == MEMBERS
    for host in MEMBERS:
        assert running(rig, host) == ["a-0"]
        assert endpoints(rig, host)[0] == endpoint(rig, host)
        assert rig.out(f"stat -c %U:%a {PKI} {PKI}/*.key", host).split() == ["root:700", "root:600", "root:600"]
        listening = rig.out("ss -Hltn '( sport = :2379 or sport = :2380 )' | awk '{print $4}'", host).split()
        assert sorted(listening) == [f"{rig.addresses[host]}:{port}" for port in (2379, 2380)]
        assert rig.out("ls /var/lib/etcd", host) == "", "the package's own etcd has run"
    assert len({rig.out(f"sha256sum {PKI}/host.key", host) for host in MEMBERS}) == 3


@pytest.mark.parametrize("place", ["host", "container"])
def test_a_client_without_a_certificate_can_neither_read_nor_write(rig: Rig, place: str) -> None:
    etcdctl(rig, "put /test/guarded original")
    mounts = f"-v /usr/bin/etcdctl:/usr/bin/etcdctl:ro -v {PKI}:{PKI}:ro"
    if place == "container":
        rig.run("load-test-images debian")
    prefix = f"docker run --rm {mounts} gpulab-test/debian " if place == "container" else ""
    client = f"{prefix}etcdctl --endpoints={endpoint(rig, 'lab1')} --cacert={PKI}/ca.crt"
    certified = f"{client} --cert={PKI}/host.crt --key={PKI}/host.key --dial-timeout=60s --command-timeout=60s"

    for request in ("get /test/guarded", "put /test/guarded changed"):
        refused = rig.run(f"{client} --command-timeout=2s {request}", check=False)
        assert refused.returncode != 0
        assert "original" not in refused.stdout
    assert rig.out(f"{certified} get --print-value-only /test/guarded") == "original"


def test_the_gateway_and_the_peer_port_want_a_certificate_of_this_lab(rig: Rig) -> None:
    rig.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab1"
        " -keyout /tmp/other.key -out /tmp/other.crt"
    )
    for target in (
        f"""-d '{{"key": "eA=="}}' {endpoint(rig, "lab2")}/v3/kv/range""",
        f"https://{rig.addresses['lab2']}:2380/members",
    ):
        curl = f"curl --http1.1 -fsS --max-time 120 --cacert {PKI}/ca.crt"
        rig.run(f"{curl} --cert {PKI}/host.crt --key {PKI}/host.key {target}")
        for attempt in (
            target,
            f"--cert /tmp/other.crt --key /tmp/other.key {target}",
            target.replace("https", "http"),
        ):
            assert rig.run(f"{curl} {attempt}", check=False).returncode != 0, attempt


def test_a_fourth_host_joins_as_a_client_under_a_limit(rig: Rig) -> None:
    before = voters(rig), [unit(rig, host, "MainPID") for host in MEMBERS]
    rig.control("up", "--hosts", "4", "--bare")

    assert role(rig, "--check", "--limit", "lab4").changed["lab4"] > 0
    assert rig.run("test -e /etc/gpulab", "lab4", check=False).returncode == 1

    rig.playbook(ROLE.with_name("images.yml"), args=["--limit", "lab4"])
    rig.playbook("site", args=["--limit", "lab4"])
    assert running(rig, "lab4") == ["a-0"]
    assert endpoints(rig, "lab4") == [endpoint(rig, host) for host in MEMBERS]
    assert rig.out(f"ls {PKI}", "lab4").split() == ["ca.crt", "host.crt", "host.key"]
    assert (voters(rig), [unit(rig, host, "MainPID") for host in MEMBERS]) == before


def test_changes_work_while_the_hosts_own_member_is_down(rig: Rig) -> None:
    rig.run("systemctl stop gpulab-etcd")
    on_member(rig, "lab2", "get /test/guarded")  # the other two have a leader
    assert len(cards(container(rig, "lab1", name="a", gpus=2))) == 2
    assert len(cards(container(rig, "lab4", name="a", gpus=2))) == 2
    rig.run("systemctl start gpulab-etcd")


def test_a_change_that_loses_the_quorum_halfway_is_finished_when_it_is_back(rig: Rig) -> None:
    """The run is killed once the disks are swapped, and the next one finds two of the three members down."""
    on_member(rig, "lab1", "get /test/guarded")
    rig.run("docker exec $(docker ps -q) sh -c 'echo thesis > /thesis'")
    with sabotaged(rig) as agent:
        assert agent.sabotage("gpu_container", {"name": "a", "gpus": 1}, "kill", "after docker start #1")[1] is None
    new = running(rig, "lab1")
    for host in MEMBERS[1:]:
        rig.run("systemctl stop gpulab-etcd", host)

    refused = rig.module("gpu_container", {"name": "a", "gpus": 1})

    assert refused["failed"] and "etcd does not answer" in refused["msg"]
    assert running(rig, "lab1") == new
    for host in MEMBERS[1:]:
        rig.run("systemctl start --no-block gpulab-etcd", host)
    for host in MEMBERS:
        on_member(rig, host, "get /test/guarded")
    finished = container(rig, "lab1", name="a", gpus=1)
    assert [finished["docker_name"]] == new == rig.out("docker ps -a --format '{{.Names}}'").split()
    assert rig.out(f"docker exec {new[0]} cat /thesis") == "thesis"
    claims = etcdctl(rig, "get --keys-only --prefix /gpulab/v1/hosts/lab1/state/claims/gpu/").split()
    assert {claim.rpartition("/")[2] for claim in claims} == cards(finished)


def test_renewal_waits_for_an_unreachable_member_then_restarts_one_at_a_time(rig: Rig) -> None:
    def fingerprint(host: str) -> str:
        return rig.out(f"openssl x509 -noout -fingerprint -in {PKI}/host.crt", host)

    def served(host: str) -> str:
        connect = f"openssl s_client -connect {rig.addresses[host]}:2379 -cert {PKI}/host.crt -key {PKI}/host.key"
        return rig.out(f"{connect} 2>/dev/null | openssl x509 -noout -fingerprint", host)

    others = ["lab2", "lab3"]
    old = {host: fingerprint(host) for host in [*others, "lab4"]}
    processes = [unit(rig, host, "MainPID") for host in others]
    rig.control("stop", "lab1", "--kill")
    on_member(rig, "lab2", "get /test/guarded")

    result = role(rig, "--timeout=20", check=False, etcd_renew_certificates=True)
    assert result.returncode == UNREACHABLE and "failed=1" not in result.stdout, result.stdout
    assert "keeps its old settings" in result.stdout
    assert all(fingerprint(host) != before for host, before in old.items())
    assert [unit(rig, host, "MainPID") for host in others] == processes

    rig.control("start", "lab1")
    on_member(rig, "lab1", "get /test/guarded")
    role(rig)
    assert all(served(host) == fingerprint(host) for host in others)
    moments = ("ActiveExitTimestampMonotonic", "ExecMainStartTimestampMonotonic")  # all hosts share one clock
    first, second = sorted([int(unit(rig, host, moment)) for moment in moments] for host in others)
    assert first[0] < first[1] < second[0] < second[1]


def test_a_wiped_member_stays_down_until_it_rejoins(rig: Rig) -> None:
    before = voters(rig)
    rig.run(f"systemctl stop gpulab-etcd && rm -r {STATE}/data && systemctl start gpulab-etcd")
    assert unit(rig, "lab1", "ActiveState") == "inactive"

    rig.run(f"rm -r {STATE} {PKI} /etc/gpulab/etcd*")
    on_member(rig, "lab2", "get /test/guarded")
    role(rig, "--limit", "lab1")

    after = voters(rig)
    assert after.pop("lab1") != before.pop("lab1")
    assert after == before
    assert on_member(rig, "lab1", "get --print-value-only /test/guarded") == "original"


def test_the_timer_takes_snapshots_and_keeps_the_newest(rig: Rig) -> None:
    oldest = f"{SNAPSHOTS}/snapshot-20000101T000000.000Z.db"
    rig.run(f"mkdir -p {SNAPSHOTS} && touch {oldest} {SNAPSHOTS}/by-hand.db", "lab3")
    role(rig, "--limit", "lab3", etcd_snapshot_schedule="*:*:0/3", etcd_snapshot_keep=2)

    rig.wait_for(lambda: rig.run(f"test -e {oldest}", "lab3", check=False).returncode, "the oldest snapshot to go")
    rig.run("systemctl stop gpulab-etcd-snapshot.timer", "lab3")
    kept = rig.out(f"flock {SNAPSHOTS} ls {SNAPSHOTS}", "lab3").split()
    assert [name.split("-")[0] for name in kept] == ["by", "snapshot", "snapshot"]


def test_a_damaged_snapshot_is_refused_before_anything_stops(rig: Rig) -> None:
    processes = [unit(rig, host, "MainPID") for host in MEMBERS]
    rig.run("head -c 8192 $(gpulab-etcd-snapshot) > /root/cut.db")
    result = rig.playbook("etcd_restore", {"etcd_restore_snapshot": "/root/cut.db"}, check=False)
    assert result.returncode != 0
    assert "cannot be restored" in " ".join(result.stdout.split())
    assert [unit(rig, host, "MainPID") for host in MEMBERS] == processes


def test_a_restore_from_before_the_last_change_loses_no_container_and_books_no_card_twice(rig: Rig) -> None:
    snapshot = rig.out("gpulab-etcd-snapshot", "lab2")
    etcdctl(rig, "put /test/guarded later")
    grown = container(rig, "lab2", name="a", gpus=3)
    later = container(rig, "lab2", name="b", image="gpulab-test/busybox", gpus=2)
    for described in (grown, later):
        rig.run(f"docker exec {described['docker_name']} sh -c 'echo kept > /work.txt'", "lab2")

    rig.playbook("etcd_restore", {"etcd_restore_snapshot": snapshot, "etcd_restore_host": "lab2"})

    assert sorted(voters(rig)) == MEMBERS
    for host in MEMBERS:
        assert on_member(rig, host, "get --print-value-only /test/guarded") == "original"
        rig.run(f"ls {STATE}/data-until-*/member/snap/db", host)

    rest = container(rig, "lab2", name="c", image="gpulab-test/busybox", gpus=3)
    assert len(cards(grown) | cards(later) | cards(rest)) == 8
    for described in (grown, later):
        now = container(rig, "lab2", name=described["name"])
        assert (now["docker_name"], cards(now)) == (described["docker_name"], cards(described))
        assert rig.out(f"docker exec {now['docker_name']} cat /work.txt", "lab2") == "kept"
    assert rig.module("gpu_container", {"name": "d", "image": "gpulab-test/busybox", "gpus": 1}, "lab2").get("failed")


@pytest.fixture(scope="module")
def foreign_etcd(rig: Rig) -> str:
    """An etcd.service on lab4 that somebody set up by hand, from a release archive that holds Debian's programs."""
    source = "set -o pipefail; tar -C /usr/bin -c --transform 's,^,etcd-v3.4.0-linux/,' etcd etcdctl | gzip -1 | base64"
    archive = "/srv/etcd/v3.4.0/etcd-v3.4.0-linux-$(dpkg --print-architecture).tar.gz"
    rig.run(f"mkdir -p /srv/etcd/v3.4.0 && base64 -d > {archive}", "lab4", stdin=rig.out(source))
    rig.run(f"tar -C /usr/local/bin --strip-components=1 -xf {archive}", "lab4")
    service = "[Service]\nType=notify\nExecStart=/usr/local/bin/etcd --data-dir=/srv/foreign\n"
    rig.run(
        "cat > /etc/systemd/system/etcd.service && systemctl daemon-reload && systemctl start etcd", "lab4", service
    )
    return "http://127.0.0.1:2379"


def test_a_retired_member_is_replaced_by_a_download_beside_a_foreign_etcd(rig: Rig, foreign_etcd: str) -> None:
    foreign_process = rig.out("systemctl show -p MainPID etcd", "lab4")
    checksum = rig.out("sha256sum /srv/etcd/*/*", "lab4").split()[0]
    role(
        rig,
        etcd_retired_members=["lab3"],
        etcd_version="3.4.0",
        etcd_checksums={"3.4.0-amd64": checksum, "3.4.0-arm64": checksum},
    )
    assert sorted(voters(rig, "lab4")) == ["lab1", "lab2", "lab4"]
    assert endpoints(rig, "lab3") == [endpoint(rig, host) for host in ("lab1", "lab2", "lab4")]
    assert unit(rig, "lab3", "MainPID") == "0"
    assert "/opt/gpulab/etcd/3.4.0/etcd" in unit(rig, "lab4", "ExecStart")
    assert rig.out("systemctl show -p MainPID etcd", "lab4") == foreign_process
    assert rig.out(f"etcdctl --endpoints={foreign_etcd} --command-timeout=60s get --prefix /", "lab4") == ""


def test_an_external_etcd_is_used_once_it_answers(rig: Rig, foreign_etcd: str) -> None:
    before = endpoints(rig, "lab4")
    dead = {"etcd_external_endpoints": ["http://127.0.0.1:1"]}
    refused = rig.playbook("preflight", dead, ["--limit", "lab4"], check=False)
    assert refused.returncode and "external etcd does not answer" in " ".join(refused.stdout.split())
    assert endpoints(rig, "lab4") == before

    role(rig, "--limit", "lab4", etcd_external_endpoints=[foreign_etcd])
    assert endpoints(rig, "lab4") == [foreign_etcd]
    container(rig, "lab4", name="external", image="gpulab-test/busybox")
    assert "external" in rig.out(
        f"etcdctl --endpoints={foreign_etcd} --command-timeout=60s get --prefix /gpulab/", "lab4"
    )
