"""A request joined with what is recorded and observed: all that the rules need to know about one container."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .._model.entries import ContainerEntry, parse_container
from .._model.errors import InvalidInput, LabError
from .._model.host import DockerContainer, Findings, Host
from .._model.records import ContainerRecord, Version
from .._model.spec import STOPPED, ContainerSpec, thaw


@dataclass(frozen=True)
class Wish:
    entry: ContainerEntry
    spec: ContainerSpec
    record: ContainerRecord | None = None
    source: DockerContainer | None = None  # Its Docker container now, or the one to adopt.
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def state(self) -> str:
        return self.entry.state

    @property
    def current(self) -> Version | None:
        return self.record.current if self.record else None

    @property
    def source_id(self) -> str:
        return self.source.id if self.source else ""

    @property
    def live(self) -> bool:
        return bool(self.source and self.source.live)

    @property
    def holds_cards(self) -> bool:
        return bool(self.record and self.record.state != STOPPED)

    @property
    def wants_other_image(self) -> bool:
        """Whether the image's name must be looked up. A tag that moved is followed only with pull: always."""
        if self.entry.rollback:
            return False
        known = self.current.spec.image if self.current else self.spec.adopted_options.get("image")
        return self.spec.image != known or self.entry.pull == "always"


def resolve(entry: ContainerEntry, record: ContainerRecord | None, host: Host, findings: Findings) -> Wish:
    """Raises LabError if the request has nothing to start from."""
    if record:
        source = host.containers.get(record.docker_id)
        if not source and not (entry.rollback and entry.rollback.files_of):
            raise LabError(describe_loss(record, host))
        if entry.adopt not in ("", record.spec.adopted_from):
            raise LabError(f"{entry.name} exists already, so it cannot adopt {entry.adopt}. Adopt under another name.")
        base = record.spec
    elif entry.adopt:
        source, base = _adoptee(entry, host, findings)
    else:
        source, base = None, ContainerSpec()
    spec = _overlay(entry, base)
    if not spec.image:
        raise LabError(f"{entry.name} does not exist on {host.name}, and no image was given to create it from.")
    secrets = entry.secrets if entry.secrets is not None else source.secrets(spec.secret_env) if source else {}
    both = sorted(spec.env.keys() & secrets.keys())
    if both:
        raise LabError(f"{entry.name} has {', '.join(both)} in both env and secret_env. Keep one.")
    return Wish(entry, replace(spec, secret_env=tuple(secrets)), record, source, secrets)


def describe_loss(record: ContainerRecord, host: Host) -> str:
    kept = ", ".join(str(version.number) for version in record.kept)
    return (
        f"The system disk of {record.name} is LOST: its Docker container {record.docker_name} is no longer on "
        f"{host.name}. Its volumes and snapshots are untouched. "
        + (f"gpu_container_rollback with files: true brings back a kept version ({kept}). " if kept else "")
        + "gpu_snapshot with state: restored brings back a snapshot, if it has one. "
        "To start again with an empty disk, apply state: absent once, which deletes the snapshots."
    )


def _overlay(entry: ContainerEntry, base: ContainerSpec) -> ContainerSpec:
    if entry.complete:
        base = ContainerSpec(
            # While the entry names what it adopted, what that came with stands in for the defaults.
            **(thaw(base.adopted_options) if entry.adopt else {}),
            login=base.login,
            adopted_from=base.adopted_from,
            adopted_options=base.adopted_options,
            adopted_settings=base.adopted_settings,
        )
    spec = replace(base, **entry.options)
    # A variable that is declared secret leaves an env that was not declared, such as an adopted one.
    hidden = () if "env" in entry.options else spec.secret_env
    env = {name: value for name, value in spec.env.items() if name not in hidden}
    return replace(spec, env=env, login=spec.login or bool(spec.ssh_keys))


def _adoptee(entry: ContainerEntry, host: Host, findings: Findings) -> tuple[DockerContainer, ContainerSpec]:
    source = host.container_named(entry.adopt)
    if not source:
        raise LabError(f"{entry.name} cannot adopt {entry.adopt}: docker ps -a on {host.name} lists no such name.")
    if source.label:
        raise LabError(f"{entry.name} cannot adopt {entry.adopt}, which is a version of {source.label.name} already.")
    found = findings.adoptees[entry.adopt]
    obstacles = list(found.obstacles)
    env = {name: value for name, value in found.options["env"].items() if name not in (entry.secrets or {})}
    options = {}
    try:
        declared = {**found.options, "name": entry.name, "env": env, "gpus": len(source.cards(host.gpus))}
        options = parse_container(declared).options
    except InvalidInput as error:
        obstacles += error.problems
    if obstacles:
        raise LabError(
            f"{entry.name} cannot adopt {entry.adopt}, because these settings would be lost: {'; '.join(obstacles)}. "
            "Make it again without them (docker commit, then docker run), and adopt that."
        )
    return source, ContainerSpec(
        **options, adopted_from=entry.adopt, adopted_options=options, adopted_settings=found.settings
    )
