"""Our directories under Docker's root. Each is built aside and renamed into place, so none is half there."""

from __future__ import annotations

import os
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path

from .._model.records import VolumeRecord
from .files import fsync_directory, read_document, remove_tree, subdirectories, write_document


@dataclass(frozen=True)
class Snapshot:
    name: str
    time: str
    version: int
    image: str
    image_id: str
    size: int
    restored_as: str = ""  # The fingerprint of the disk that the last restore made.


class Storage:
    def __init__(self, docker_root: str) -> None:
        self.root = Path(docker_root, "gpulab")

    def free_space(self) -> int:
        space = os.statvfs(self.root.parent)
        return space.f_bavail * space.f_frsize

    def volumes(self) -> dict[str, VolumeRecord]:
        found = {path.name: read_document(path / "volume.json") for path in subdirectories(self.root / "volumes")}
        return {name: VolumeRecord.load(stored) for name, stored in found.items() if stored}

    def volume_data(self, name: str) -> Path:
        return self.root / "volumes" / name / "data"

    def write_volume(self, record: VolumeRecord) -> None:
        """The copy of the record beside the data lets a volume be taken back after etcd is lost."""
        home = self.volume_data(record.name).parent
        draft = home if home.exists() else self.scratch()
        if draft != home:
            (draft / "data").mkdir()
            (draft / "data").chmod(0o755)
        write_document(draft / "volume.json", asdict(record))
        if draft != home:
            self.publish(draft, home)

    def snapshots(self, uid: str) -> dict[str, Snapshot]:
        stored = (read_document(path / "snapshot.json") for path in subdirectories(self.snapshots_home(uid)))
        snapshots = sorted((Snapshot(**item) for item in stored if item), key=lambda snapshot: snapshot.time)
        return {snapshot.name: snapshot for snapshot in snapshots}

    def snapshots_home(self, uid: str) -> Path:
        return self.root / "snapshots" / uid

    def snapshot_tree(self, uid: str, name: str) -> Path:
        return self.snapshots_home(uid) / name / "tree"

    @staticmethod
    def describe_snapshot(directory: Path, snapshot: Snapshot) -> None:
        write_document(directory / "snapshot.json", asdict(snapshot))

    def scratch(self) -> Path:
        """A new directory, which the next run deletes unless it has been published."""
        path = self.root / "scratch" / uuid.uuid4().hex
        self.root.mkdir(mode=0o700, exist_ok=True)
        path.mkdir(parents=True)
        return path

    def publish(self, draft: Path, home: Path) -> None:
        home.parent.mkdir(parents=True, exist_ok=True)
        os.rename(draft, home)
        fsync_directory(home.parent)

    def discard(self, home: Path) -> None:
        if home.exists():
            bin_ = self.scratch()
            os.rename(home, bin_ / "discarded")
            fsync_directory(home.parent)
            remove_tree(bin_)

    def clear_scratch(self) -> None:
        remove_tree(self.root / "scratch")
