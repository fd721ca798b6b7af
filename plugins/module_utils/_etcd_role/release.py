"""Unpacks the programs of an etcd release, all or nothing."""

from __future__ import annotations

import hashlib
import shutil
import tarfile
import tempfile
from pathlib import Path, PurePosixPath
from typing import IO

from .._model.errors import LabError
from .._system.files import fsync_directory, write_atomically

REQUIRED = {"etcd", "etcdctl"}
WANTED = REQUIRED | {"etcdutl"}


def install(download: IO[bytes], url: str, sha256: str, directory: Path) -> None:
    directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=directory.parent) as archive:
        digest = hashlib.sha256()
        while chunk := download.read(1 << 20):
            digest.update(chunk)
            archive.write(chunk)
        if digest.hexdigest() != sha256.lower().removeprefix("sha256:"):
            raise LabError(
                f"{url} has the SHA-256 {digest.hexdigest()}, not {sha256}, and was not installed. "
                "Check etcd_download_url and etcd_checksums."
            )
        archive.seek(0)
        staging = directory.with_name(f".{directory.name}")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        missing = REQUIRED - _unpack(archive, staging)
    if missing:
        shutil.rmtree(staging)
        raise LabError(f"{url} lacks {' and '.join(sorted(missing))}. Point etcd_download_url at etcd's releases.")
    for path in (staging, directory.parent):
        path.chmod(0o755)  # etcd runs as its own user, whatever root's umask is
    shutil.rmtree(directory, ignore_errors=True)
    staging.rename(directory)
    fsync_directory(directory.parent)


def _unpack(archive: IO[bytes], directory: Path) -> set[str]:
    found = set()
    with tarfile.open(fileobj=archive) as tar:
        for entry in tar:
            parts = PurePosixPath(entry.name).parts
            content = tar.extractfile(entry) if entry.isfile() and len(parts) == 2 and parts[1] in WANTED else None
            if content:
                write_atomically(directory / parts[1], content.read(), 0o755)
                found.add(parts[1])
    return found
