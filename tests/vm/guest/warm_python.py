"""A Python that has imported Ansible's and the modules' libraries once, and forks for every module run.

Under emulation those imports take ten seconds and a fork takes none. sitecustomize.py is the client.
"""

from __future__ import annotations

import atexit
import gc
import importlib
import marshal
import os
import runpy
import signal
import socket
import sys
import traceback
from contextlib import suppress
from glob import glob

CODE = "/opt/rig/python"
LIBRARIES = """
    ansible.module_utils.basic ansible.module_utils._internal._ansiballz._loader base64 docker etcd3gw pynvml
    urllib.request zipfile
""".split()
SYSTEMD_SOCKET = 3


def preload(names: list[str]) -> None:
    """What fails here fails again in the fork, where the caller sees it."""
    usual = list(sys.path)
    sys.path[:0] = [CODE, *glob("/opt/gpulab/venv/lib/python3*/site-packages")]
    for name in names:
        with suppress(Exception):
            importlib.import_module(name)
    sys.path[:] = usual
    gc.freeze()


def execute(module: str) -> None:
    """Do what `python3 -m MODULE` does or, with no module, what `python3` does with a program on its input."""
    if module:
        sys.path.insert(0, CODE)
        sys.modules.pop(module, None)
        sys.argv[:] = [module]
        runpy.run_module(module, run_name="__main__", alter_sys=True)
        return
    # A playbook's task brings its own copy of the collection.
    for name in [name for name in sys.modules if name.partition(".")[0] == "ansible_collections"]:
        del sys.modules[name]
    sys.argv[:] = [""]
    exec(compile(sys.stdin.buffer.read(), "<stdin>", "exec"), {"__name__": "__main__"})


def status_of(module: str) -> int:
    try:
        execute(module)
    except SystemExit as end:
        if isinstance(end.code, str):
            sys.stderr.write(f"{end.code}\n")
            return 1
        return end.code or 0
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def become_client(streams: list[int], directory: str, environment: dict[str, str]) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)  # Or a child that detaches itself would keep the caller waiting.
    sys.stdin, sys.stdout, sys.stderr = (
        os.fdopen(number, mode, encoding="utf-8", closefd=False) for number, mode in enumerate("rww")
    )
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)


def serve(listener: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    preload(LIBRARIES)
    while True:
        with listener.accept()[0] as client:
            request, streams = socket.recv_fds(client, 1 << 17, 3)[:2]
            module, directory, environment = marshal.loads(request)
            preload([module] if module else [])
            if os.fork() == 0:
                try:
                    become_client(streams, directory, environment)
                    client.send(bytes([status_of(module) & 255]))
                finally:
                    os._exit(0)
            for stream in streams:
                os.close(stream)


if __name__ == "__main__":
    serve(socket.socket(fileno=SYSTEMD_SOCKET))
