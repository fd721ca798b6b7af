"""The module that runs a command in a container."""

from __future__ import annotations

import base64
from typing import Any

from .._engine.commands import path_exists, run_command
from .._model.entries import parse_fields
from .._model.errors import InvalidInput
from .._model.values import parse_command, parse_env
from .._system.docker_exec import Command, Output
from .module import LabModule, Result

EXEC: dict[str, Any] = {
    "name": {"type": "str", "required": True},
    "argv": {"type": "list", "elements": "raw"},
    **{name: {"type": "str"} for name in ("command", "chdir", "user", "stdin", "creates")},
    "shell": {"type": "bool", "default": False},
    "env": {"type": "raw"},
    "timeout": {"type": "float"},
}
EXEC_RULES: dict[str, Any] = {"mutually_exclusive": [("argv", "command")], "required_one_of": [("argv", "command")]}


def execute(module: LabModule) -> Result:
    options = module.options
    command = _command(options)
    run = module.reading()
    if options["creates"] and path_exists(run, options["name"], command, options["creates"]):
        return {"changed": False, "rc": 0, "stdout": "", "stderr": "", "msg": f"{options['creates']} exists."}
    if module.check_mode:
        run.existing(options["name"])
        return {"changed": True, "rc": 0, "stdout": "", "stderr": "", "msg": "Check mode runs no command."}
    ended = run_command(run, options["name"], command)
    result = {
        "changed": True,
        "rc": ended.rc,
        "timed_out": ended.timed_out,
        **_stream("stdout", ended.stdout),
        **_stream("stderr", ended.stderr),
    }
    if ended.timed_out:
        result.update(failed=True, msg=f"The command timed out after {command.timeout:g} seconds, and was ended.")
    elif ended.rc:
        result.update(failed=True, msg=f"The command ended with status {ended.rc}.")
    return result


def _command(options: dict[str, Any]) -> Command:
    if options["shell"] and options["command"] is None:
        raise InvalidInput("shell goes with command. With argv, name the shell yourself: [sh, -c, ...].")
    words = ["/bin/sh", "-c", options["command"]] if options["shell"] else options["argv"] or options["command"] or []
    parsed, problems = parse_fields(
        {"command": words, "env": options["env"]}, {"command": parse_command, "env": parse_env}
    )
    if not problems and not parsed["command"]:
        problems.append("The command is empty. Say what to run.")
    if options["chdir"] and not options["chdir"].startswith("/"):
        problems.append(f"chdir: {options['chdir']!r} is relative. Start it with '/'.")
    if options["timeout"] is not None and not 0 < options["timeout"] < 1e9:
        problems.append("timeout: give a number of seconds above 0, or leave it out.")
    if problems:
        raise InvalidInput(problems)
    stdin = None if options["stdin"] is None else options["stdin"].encode(errors="surrogateescape")
    return Command(
        parsed["command"], options["chdir"], parsed.get("env", {}), options["user"] or "", stdin, options["timeout"]
    )


def _stream(name: str, output: Output) -> Result:
    text = output.text
    result: Result = {name: text.rstrip("\r\n"), f"{name}_truncated": output.size > len(output.data)}
    if text.encode() != output.data:
        result[f"{name}_base64"] = base64.b64encode(output.data).decode()
    return result
