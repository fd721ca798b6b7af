"""Spares the guest's Python the work that takes most of an Ansible module's time under emulation.

Ansible sends each task as a fresh zip of source files, and zipimport compiles every one of them twice. This keeps their
bytecode under the hash of the source. Run as a script, it fills that cache from the given directories.

It also hands module runs to warm_python.py, which has the libraries loaded.
"""

from __future__ import annotations

import _imp
import marshal
import os
import sys
import zipimport
from types import CodeType

CACHE = "/var/cache/zip-bytecode"
WARM_PYTHON = "/run/warm-python.socket"
compile_source = zipimport._compile_source  # type: ignore[attr-defined]


def compile_once(pathname: str, source: bytes) -> CodeType:
    """Stand in for zipimport's compiler."""
    entry = f"{CACHE}/{sys.implementation.cache_tag}-{len(source)}-{_imp.source_hash(0, source).hex()}"
    try:
        with open(entry, "rb") as cached:
            code: CodeType = marshal.loads(cached.read())
    except (OSError, EOFError, ValueError):
        code = compile_source(pathname, source)
        remember(entry, code)
    _imp._fix_co_filename(code, pathname)  # type: ignore[attr-defined]
    return code


def remember(entry: str, code: CodeType) -> None:
    """Store one entry. Only root may, and other users do without."""
    partial = f"{entry}.{os.getpid()}"
    try:
        with open(partial, "wb") as stream:
            stream.write(marshal.dumps(code))
        os.replace(partial, entry)
    except OSError:
        pass


def fill(directories: list[str]) -> None:
    """Compile every source file under the directories."""
    os.makedirs(CACHE, exist_ok=True)
    for top in directories:
        for directory, _subdirectories, names in os.walk(top):
            for path in (os.path.join(directory, name) for name in names if name.endswith(".py")):
                with open(path, "rb") as source:
                    try:
                        compile_once(path, source.read())
                    except SyntaxError:
                        continue  # The task that imports it reports this better.


def run_warm(module: str) -> None:
    """Lend our standard streams to a fork of the warm Python, and end with its status."""
    import _socket  # Only here, and not `socket`: every Python process pays for this file's imports.

    server = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    try:
        server.connect(WARM_PYTHON)
    except OSError:
        return
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
    request = marshal.dumps((module, os.getcwd(), dict(os.environ)))
    server.sendmsg([request], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    os._exit((server.recv(1) or b"\xff")[0])


if __name__ == "__main__":
    fill(sys.argv[1:])
else:
    sys.pycache_prefix = None  # The guest comes with bytecode beside its sources. A prefix would hide it.
    zipimport._compile_source = compile_once  # type: ignore[attr-defined]
    if sys.orig_argv == ["/usr/bin/python3"] and not os.isatty(0):
        run_warm("")
    elif len(sys.orig_argv) == 3 and sys.orig_argv[2].startswith("ansible_collections."):
        run_warm(sys.orig_argv[2])
