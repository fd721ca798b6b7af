"""Keep the bytecode of what Python imports from zip files, keyed by the hash of its source.

Ansible sends each task as a fresh zip of source files, and zipimport compiles every one of them twice.
Under emulation that is most of a task's time.
Run as a script, it fills the cache from the source files under the given directories.
"""

import _imp
import marshal
import os
import sys
import zipimport

CACHE = "/var/cache/zip-bytecode"
compile_source = zipimport._compile_source  # type: ignore[attr-defined]


def compile_once(pathname, source):
    """Stand in for zipimport's compiler."""
    entry = f"{CACHE}/{sys.implementation.cache_tag}-{len(source)}-{_imp.source_hash(0, source).hex()}"
    try:
        with open(entry, "rb") as cached:
            code = marshal.loads(cached.read())
    except (OSError, EOFError, ValueError):
        code = compile_source(pathname, source)
        remember(entry, code)
    _imp._fix_co_filename(code, pathname)
    return code


def remember(entry, code):
    """Store one entry. Only root may, and other users do without."""
    partial = f"{entry}.{os.getpid()}"
    try:
        with open(partial, "wb") as stream:
            stream.write(marshal.dumps(code))
        os.replace(partial, entry)
    except OSError:
        pass


def fill(directories):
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


if __name__ == "__main__":
    fill(sys.argv[1:])
else:
    sys.pycache_prefix = None  # The guest comes with bytecode beside its sources. A prefix would hide it.
    zipimport._compile_source = compile_once  # type: ignore[attr-defined]
