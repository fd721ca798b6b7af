"""The steps that change a member. The role runs them on one host at a time."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._model.errors import LabError, Unavailable
from .._provision.commands import run
from .._system.files import write_atomically
from . import layout
from .changes import Changes
from .gateway import Gateway, patiently
from .model import Lineage, Member, quorum
from .records import ClusterRecord, DataDirectory
from .systemd import Unit

SETTLE_SECONDS = 10  # for members that were stopped to form a quorum


def can_spare(name: str, members: Sequence[Member]) -> bool:
    """Whether restarting this member costs the cluster no more than it must."""
    voters = [member for member in members if not member.learner]
    if not any(member.name == name and member.up for member in voters):
        return True
    others_up = sum(member.up for member in voters if member.name != name)
    return others_up >= min(quorum(len(voters)), len(voters) - 1)


def find_snapshot(wanted: str, directory: str) -> Path:
    available = sorted(Path(directory).glob("snapshot-*.db"))
    path = available[-1] if wanted == "latest" and available else Path(directory, wanted)
    if not path.is_file():
        newest = ", ".join(snapshot.name for snapshot in available[-3:]) or "none"
        raise LabError(
            f"There is no snapshot {path} on this host (newest in {directory}: {newest}). "
            "Correct etcd_restore_snapshot, or name the host that has it in etcd_restore_host."
        )
    return path


@dataclass
class LocalMember:
    me: Member
    address: str
    lineage: Lineage
    endpoints: Sequence[str]
    data: DataDirectory
    timeout: float
    changes: Changes
    gateway: Gateway = field(default_factory=Gateway)
    unit: Unit = field(default_factory=Unit)
    warnings: list[str] = field(default_factory=list)

    def found(self, snapshot: Path | None, programs: str) -> None:
        if not self.changes.note(f"restore {snapshot}" if snapshot else "start a new cluster"):
            return
        cluster = f"{self.me.name}={self.me.peer_url}"
        token = f"{self.lineage.cluster}-{self.lineage.generation}"  # members of another generation are turned away
        shutil.rmtree(self.data.staging, ignore_errors=True)
        if snapshot:
            self._unpack(snapshot, programs, cluster, token)
        self.unit.stop()
        self._replace_data()
        with self._first_start(INITIAL_CLUSTER=cluster, INITIAL_CLUSTER_STATE="new", INITIAL_CLUSTER_TOKEN=token):
            self._wait_until_serving()
        ClusterRecord(self.lineage, self.me.name, self.address, [self.me]).save()

    def join(self, remove: Sequence[str]) -> None:
        """Enter as a learner, which has no vote: a join that fails half-way cannot cost the cluster its quorum."""
        if not self.changes.note("join the cluster"):
            return
        with self._explained("join the cluster"):
            members = self._members()
            self._remove([*remove, *(member.id for member in members if self._is_me(member))])
            self.unit.stop()
            members = patiently(self._add_learner, self.timeout)
        ClusterRecord(self.lineage, self.me.name, self.address, [m for m in members if not m.learner]).save()
        shutil.rmtree(self.data.staging, ignore_errors=True)
        self._replace_data()
        cluster = ",".join(f"{self.me.name if self._is_me(m) else m.name}={m.peer_url}" for m in members)
        with self._first_start(INITIAL_CLUSTER=cluster, INITIAL_CLUSTER_STATE="existing"):
            self._promote()
            self._wait_until_serving()

    def keep(self, remove: Sequence[str], restart: bool, had_quorum: bool, degraded: bool) -> None:
        """`had_quorum` and `degraded`, a member down that this run cannot bring back, are as the survey found it."""
        try:
            members = self._members(self.timeout if had_quorum else SETTLE_SECONDS)
        except Unavailable as error:
            if had_quorum:
                raise LabError(
                    f"etcd lost its quorum during this run, so {self.me.name} was left as is: {error}"
                ) from error
            # There is no quorum to protect, and none may form until the others have restarted too.
            if restart and self.changes.note("restart"):
                self._restart()
            return
        with self._explained("change the member list"):
            self._remove([member.id for member in members if member.id in remove and not self._is_me(member)])
        if restart and not self._may_restart(0 if degraded or self.changes.check_mode else self.timeout):
            self.warnings.append(f"etcd on {self.me.name} keeps its old settings until the other members are back.")
            return
        with self._explained("announce its new address"):
            self._follow_address(members)
        if restart and self.changes.note("restart"):
            self._restart()
        if any(self._is_me(member) and member.learner for member in members) and self.changes.note("finish joining"):
            self._promote()
        if not self.changes.check_mode:
            self._wait_until_serving()

    def leave(self, remove: Sequence[str]) -> None:
        with self._explained("change the member list"):
            if remove and self.changes.check_mode:
                self.changes.note("remove retired members")
            elif remove:
                self._remove(remove)
        if self.unit.show()["ActiveState"] not in ("inactive", "failed") and self.changes.note("stop"):
            self.unit.stop()
        if self.data.holds_data() and self.changes.note("leave the cluster"):
            self.changes.note(f"keep the old data in {self.data.set_aside()}")

    def _is_me(self, member: Member) -> bool:
        return member.name == self.me.name or member.peer_url == self.me.peer_url

    def _call(self, action: str, body: dict[str, Any]) -> None:
        self.gateway.call(self.gateway.first_serving(self.endpoints), f"cluster/member/{action}", body)

    def _members(self, seconds: float | None = None) -> list[Member]:
        return patiently(
            lambda: self.gateway.members(self.gateway.first_serving(self.endpoints)),
            self.timeout if seconds is None else seconds,
        )

    # etcd may carry out a request whose answer is lost, so each of these looks before it asks.

    def _remove(self, ids: Sequence[str]) -> None:
        def attempt() -> None:
            for member in self._members(0):
                if member.id in ids and self.changes.note(f"remove the member {member.name or member.peer_url}"):
                    self._call("remove", {"ID": member.id})

        if ids:
            patiently(attempt, self.timeout)

    def _add_learner(self) -> list[Member]:
        if not any(map(self._is_me, self._members(0))):
            self._call("add", {"peerURLs": [self.me.peer_url], "isLearner": True})
        return self._members(0)

    def _promote(self) -> None:
        def attempt() -> None:
            for member in filter(self._is_me, self._members(0)):
                if member.learner:
                    self._call("promote", {"ID": member.id})

        with self._explained(f"catch up with the cluster (can the other members reach {self.me.peer_url}?)"):
            patiently(attempt, self.timeout)

    def _follow_address(self, members: Sequence[Member]) -> None:
        moved = [m.id for m in members if m.name == self.me.name and m.peer_url != self.me.peer_url]
        if moved and self.changes.note(f"move to {self.me.peer_url}"):
            patiently(lambda: self._call("update", {"ID": moved[0], "peerURLs": [self.me.peer_url]}), self.timeout)

    def _may_restart(self, seconds: float) -> bool:
        def attempt() -> None:
            if not can_spare(
                self.me.name, self.gateway.members_with_health(self.gateway.first_serving(self.endpoints))
            ):
                raise Unavailable("too few other members are up")

        try:
            patiently(attempt, seconds)
        except Unavailable:
            return False
        return True

    def _restart(self) -> None:
        self.unit.stop()
        self.unit.start()

    def _wait_until_serving(self) -> None:
        with self._explained("start"):
            patiently(lambda: self.gateway.read(self.me.client_url), self.timeout)

    def _replace_data(self) -> None:
        previous = self.data.replace_with_staging(self.lineage)
        if previous:
            self.changes.note(f"keep the old data in {previous}")

    def _unpack(self, snapshot: Path, programs: str, cluster: str, token: str) -> None:
        tool = next(filter(os.path.exists, [f"{programs}/etcdutl"]), f"{programs}/etcdctl")
        options = [f"--name={self.me.name}", f"--data-dir={self.data.staging}", f"--initial-cluster={cluster}"]
        options += [f"--initial-cluster-token={token}", f"--initial-advertise-peer-urls={self.me.peer_url}"]
        try:
            run(tool, "snapshot", "restore", str(snapshot), *options)
        except LabError as error:
            shutil.rmtree(self.data.staging, ignore_errors=True)
            raise LabError(
                f"{snapshot} cannot be restored, and etcd was left as it is. Try another. {error}"
            ) from error

    @contextmanager
    def _first_start(self, **settings: str) -> Iterator[None]:
        text = "".join(f"ETCD_{name}={value}\n" for name, value in settings.items())
        write_atomically(layout.FIRST_START, text.encode(), 0o600)
        try:
            self.unit.start()
            yield
        finally:
            layout.FIRST_START.unlink()

    @contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            raise LabError(
                f"etcd on {self.me.name} did not {what} within {self.timeout:g} s: {error}\n"
                f"The end of `journalctl -u {layout.UNIT}`:\n{self.unit.journal()}"
            ) from error
