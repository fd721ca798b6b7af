"""What a move needs of Docker: images as streams, and volumes that Docker itself keeps."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .._model.errors import LabError
from .docker_engine import Docker


def image_size(docker: Docker, image_id: str) -> int | None:
    with docker.calling(f"inspect the image {image_id}", missing_ok=True):
        return int(docker.api.inspect_image(image_id)["Size"])
    return None


def export_image(docker: Docker, image_id: str) -> Iterator[bytes]:
    with docker.calling(f"export the image {image_id}"):
        yield from docker.slow_api.get_image(image_id, chunk_size=1 << 20)


def import_image(docker: Docker, chunks: Iterator[bytes]) -> None:
    with docker.calling("load an image"):
        for line in docker.slow_api.load_image(chunks):
            if "error" in line or "errorDetail" in line:
                raise LabError(f"Docker could not load the image: {line.get('error') or line['errorDetail']}")


def name_image(docker: Docker, image_id: str, reference: str) -> None:
    """A name that this host already uses is left as it is."""
    if "@" not in reference and not reference.startswith("sha256:") and not docker.image(reference):
        repository, separator, tag = reference.rpartition(":")
        with docker.calling(f"tag {reference}"):
            docker.api.tag(image_id, repository, tag)


def volume_directory(docker: Docker, name: str) -> Path | None:
    """None if there is no such volume."""
    with docker.calling(f"inspect the volume {name}", missing_ok=True):
        volume = docker.api.inspect_volume(name)
        if volume["Driver"] != "local" or volume.get("Options"):
            raise LabError(
                f"The Docker volume {name} is not a plain local one, so a move cannot carry it. "
                "Mount a gpu_volume or a host path in its place first."
            )
        return Path(volume["Mountpoint"])
    return None


def create_plain_volume(docker: Docker, name: str) -> Path:
    with docker.calling(f"create the volume {name}"):
        return Path(docker.api.create_volume(name)["Mountpoint"])
