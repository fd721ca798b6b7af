"""Loaded by a sandbox host's Python: keeps the bytecode of what is imported from zip files, by the hash of its source.

Ansible sends each task as a new zip of source files, and compiling them is about half of the task's time.
"""

from __future__ import annotations

import _imp
import marshal
import os
import zipimport

CACHE = "/var/cache/zip-bytecode"
_compile = zipimport._compile_source  # type: ignore[attr-defined]


def _compile_once(pathname: str, source: bytes) -> object:
    entry = f"{CACHE}/{len(source)}-{_imp.source_hash(0, source).hex()}"
    try:
        with open(entry, "rb") as cached:
            code = marshal.loads(cached.read())
        _imp._fix_co_filename(code, pathname)  # type: ignore[attr-defined]
        return code
    except (OSError, EOFError, ValueError):
        code = _compile(pathname, source)
    try:
        with open(f"{entry}.{os.getpid()}", "wb") as partial:
            marshal.dump(code, partial)
        os.replace(partial.name, entry)
    except OSError:
        pass  # Only root can add to the cache.
    return code


zipimport._compile_source = _compile_once  # type: ignore[attr-defined]
