"""Docker's containers, images and volumes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from .._model.errors import LabError, Unavailable
from .._model.host import DockerContainer, Engine, Image
from .._model.records import docker_name
from .config import Config
from .docker_documents import RECORD_LABEL, parse_container, parse_engine, parse_image
from .libraries import library

_VOLUME_LABEL = "gpulab.volume"

T = TypeVar("T")


class Docker:
    def __init__(self, config: Config) -> None:
        self._address, self._timeout = config.docker_host, config.docker_timeout
        self._sdk = library("docker")
        with self.calling("connect"):
            self.api = self._sdk.APIClient(base_url=self._address, version="auto", timeout=self._timeout)
            # For calls that take as long as there are files.
            self.slow_api = self._sdk.APIClient(base_url=self._address, version=self.api.api_version, timeout=None)

    @contextmanager
    def calling(self, what: str, missing_ok: bool = False) -> Iterator[None]:
        """Docker's refusal is a LabError. Silence is Unavailable, since then nobody knows what took effect."""
        errors = self._sdk.errors
        try:
            yield
        except errors.APIError as error:
            if not (missing_ok and isinstance(error, errors.NotFound)):
                raise LabError(f"Docker could not {what}: {error.explanation}") from error
        except (OSError, errors.DockerException, library("urllib3").exceptions.HTTPError) as error:
            raise Unavailable(
                f"Docker does not answer at {self._address} ({error}). Check systemctl status docker, then run again."
            ) from error

    def _while_it_answers(self, call: Callable[[], T]) -> T:
        """Wait for a call that has no time limit, but not for a Docker that hangs: this run holds the host's lock."""
        outcome: Future[T] = Future()

        def work() -> None:
            try:
                outcome.set_result(call())
            except Exception as error:  # Raised again below.
                outcome.set_exception(error)

        worker = threading.Thread(target=work, daemon=True)
        worker.start()
        worker.join(self._timeout)
        while worker.is_alive():
            self.api.ping()
            worker.join(self._timeout)
        return outcome.result()

    def engine(self) -> Engine:
        with self.calling("describe itself"):
            return parse_engine(self.api.info())

    def containers(self) -> dict[str, DockerContainer]:
        found = map(self.find, self._list(stopped_too=True))
        containers = {container.id: container for container in found if container}
        stopped = {container.id for container in containers.values() if container.label and not container.live}
        # Docker lists what it has saved, and inspects what is so.
        for docker_id in stopped.intersection(self._list(stopped_too=False)) if stopped else ():
            containers[docker_id] = replace(containers[docker_id], unsaved=True)
        return containers

    def _list(self, stopped_too: bool) -> list[str]:
        with self.calling("list containers"):
            return [item["Id"] for item in self.api.containers(all=stopped_too, quiet=True)]

    def document(self, reference: str) -> dict[str, Any] | None:
        """For the other Docker adapters."""
        with self.calling(f"inspect {reference}", missing_ok=True):
            return dict(self.api.inspect_container(reference))
        return None

    def find(self, docker_id: str) -> DockerContainer | None:
        document = self.document(docker_id) if docker_id else None
        if not document:
            return None
        container = parse_container(document)
        if container.label and container.name != docker_name(container.label.name, container.label.number):
            # docker commit copies labels, so whatever runs from such an image looks like one of ours.
            image = self.image(container.image_id)
            if image and image.labels.get(RECORD_LABEL) == document["Config"]["Labels"][RECORD_LABEL]:
                return replace(container, label=None)
        return container

    def get(self, docker_id: str) -> DockerContainer:
        container = self.find(docker_id)
        if not container:
            raise LabError(f"The Docker container {docker_id[:12]} was removed during this run. Run again.")
        return container

    def create(self, name: str, config: dict[str, Any]) -> DockerContainer:
        with self.calling(f"create {name}"):
            docker_id = self.api.create_container_from_config(config, name)["Id"]
        return self.get(docker_id)

    def do(self, verb: str, container: DockerContainer) -> None:
        """start, stop, pause or unpause."""
        with self.calling(f"{verb} {container.name}"):
            getattr(self.api, verb)(container.id)

    def rename(self, container: DockerContainer, name: str) -> None:
        with self.calling(f"rename {container.name} to {name}"):
            self.api.rename(container.id, name)

    def update(self, container: DockerContainer, settings: dict[str, Any]) -> None:
        # The library's own method has no NanoCpus.
        with self.calling(f"update {container.name}"):
            url = f"{self.api.base_url}/v{self.api.api_version}/containers/{container.id}/update"
            response = self.api.post(url, json=settings, timeout=self._timeout)
            if not response.ok:
                raise LabError(f"Docker could not update {container.name}: {response.text.strip()}")

    def remove(self, docker_id: str, with_anonymous_volumes: bool = False) -> None:
        with self.calling(f"remove {docker_id[:12]}", missing_ok=True):
            self._while_it_answers(
                lambda: self.slow_api.remove_container(docker_id, with_anonymous_volumes, force=True)
            )

    def last_output(self, container: DockerContainer, secret_names: tuple[str, ...]) -> str:
        try:
            with self.calling(f"read the log of {container.name}"):
                text = str(self.api.logs(container.id, tail=5).decode(errors="replace"))
        except LabError:
            return ""
        for secret in container.secrets(secret_names).values():
            for line in filter(None, secret.splitlines()):
                text = text.replace(line, "********")
        return text.strip()[-500:]

    def memory_in_use(self, container: DockerContainer) -> int:
        """Bytes that the kernel cannot reclaim without killing something."""
        with self.calling(f"measure {container.name}"):
            stats = self.api.stats(container.id, stream=False, one_shot=True)["memory_stats"].get("stats") or {}
        return int(stats.get("anon", stats.get("total_rss", 0)) + stats.get("shmem", 0))

    def image(self, reference: str) -> Image | None:
        with self.calling(f"inspect the image {reference}", missing_ok=True):
            return parse_image(self.api.inspect_image(reference))
        return None

    def pull(self, reference: str, report: Callable[[str], None]) -> None:
        layers: dict[str, tuple[int, int]] = {}
        with self.calling(f"pull {reference}"):
            for line in self.api.pull(reference, stream=True, decode=True):
                if "error" in line or "errorDetail" in line:
                    raise LabError(f"Docker could not pull {reference}: {line.get('error') or line['errorDetail']}")
                detail = line.get("progressDetail") or {}
                if line.get("status") == "Downloading" and detail.get("total"):
                    layers[line["id"]] = (detail.get("current", 0), detail["total"])
                    done, total = map(sum, zip(*layers.values()))
                    report(f"pulling {reference}: {done >> 20} of {total >> 20} MB")

    def commit(self, container: DockerContainer, reference: str, labels: dict[str, str]) -> str:
        repository, separator, tag = reference.rpartition(":")
        with self.calling(f"save {reference}"):
            settings = {"Labels": labels}
            saved = self._while_it_answers(lambda: self.slow_api.commit(container.id, repository, tag, conf=settings))
        return str(saved["Id"])

    def volumes(self) -> dict[str, bool]:
        """By name: whether it is ours."""
        with self.calling("list volumes"):
            listed = self.api.volumes()["Volumes"] or ()
        return {volume["Name"]: _VOLUME_LABEL in (volume.get("Labels") or {}) for volume in listed}

    def create_volume(self, name: str, directory: Path) -> None:
        options = {"type": "none", "o": "bind", "device": str(directory)}
        with self.calling(f"create the volume {name}"):
            self.api.create_volume(name, "local", options, {_VOLUME_LABEL: name})

    def remove_volume(self, name: str) -> None:
        with self.calling(f"remove the volume {name}", missing_ok=True):
            self.api.remove_volume(name)
