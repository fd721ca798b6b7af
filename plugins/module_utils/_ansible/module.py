"""What every gpu_ module shares: connection options, secrets, warnings and failures."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .._engine import session
from .._engine.run import Run
from .._model.errors import InvalidInput, LabError
from .._system.config import Config, load_config

Result = dict[str, Any]

CONNECTION = {
    "docker_host": {"type": "str"},
    "docker_timeout": {"type": "int"},
    "etcd_endpoints": {"type": "list", "elements": "str"},
    "etcd_ca_cert": {"type": "path"},
    "etcd_client_cert": {"type": "path"},
    "etcd_client_key": {"type": "path"},
}

_HIDDEN = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
_SHORTEST_MASKED = 6  # Masking a value such as "1" wherever it occurs would garble every message.


class LabModule(AnsibleModule):
    """Takes secrets out of the parameters before Ansible logs or echoes them.

    A roster's entries are checked by our own parser, so that every error is listed. Ansible therefore does not know
    where in them the secrets are.
    """

    def __init__(self, argument_spec: Mapping[str, Any], **settings: Any) -> None:
        self._with_secrets: dict[str, Any] = {}
        self._secrets: set[str] = set()
        self._runs: list[Run] = []
        super().__init__({**argument_spec, **CONNECTION}, supports_check_mode=True, **settings)

    def _load_params(self) -> None:
        super()._load_params()
        given: dict[str, Any] = self.params
        hidden = {key: self._hide(value, _is_secret(key)) for key, value in given.items()}
        self._with_secrets = {key: value for key, value in given.items() if value != hidden[key]}
        self.params: dict[str, Any] = hidden

    def _hide(self, value: Any, secret: bool) -> Any:
        if isinstance(value, Mapping):
            return {
                # The name of a variable says nothing about whether it was declared secret.
                key: item if key == "env" and not secret else self._hide(item, secret or _is_secret(key))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._hide(item, secret) for item in value]
        if not secret or value is None:
            return value
        if len(str(value)) >= _SHORTEST_MASKED:
            self._secrets.add(str(value))
        return _HIDDEN

    @property
    def options(self) -> dict[str, Any]:
        """The task's own options, secrets included."""
        return {key: value for key, value in {**self.params, **self._with_secrets}.items() if key not in CONNECTION}

    @property
    def config(self) -> Config:
        return load_config({key: self.params[key] for key in CONNECTION})

    @contextmanager
    def changing(self) -> Iterator[Run]:
        with session.changing(self.config, self.check_mode) as run:
            self._runs.append(run)
            yield run

    def reading(self) -> Run:
        self._runs.append(session.reading(self.config))
        return self._runs[-1]

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "********")
        return text

    def serve(self, work: Callable[[LabModule], Result]) -> None:
        try:
            result = work(self)
        except InvalidInput as error:
            result = {"failed": True, "msg": f"Nothing was changed.\n{error}", "errors": list(error.problems)}
        except LabError as error:
            result = {"failed": True, "msg": str(error)}
        except OSError as error:
            result = {"failed": True, "msg": f"{error}. Put that right and run again; no file has been lost."}
        for run in self._runs:
            for warning in run.warnings:
                self.warn(self._masked(warning))
        # Only messages can quote a secret. Names in the result must stay whole, even if one equals a secret.
        for part in (result, *result.get("failures", ())):
            part.update({"msg": self._masked(part["msg"])} if "msg" in part else {})
        if result.pop("failed", False):
            self.fail_json(**result)
        self.exit_json(**result)


def _is_secret(key: object) -> bool:
    """A misspelt secret_env is refused, and must not be echoed with the refusal."""
    return "secret" in str(key).lower()
