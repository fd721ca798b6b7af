"""Runs on a test host, and answers each line of JSON with one: it runs a shell command, or a module with a fault.

A module is a fork of this process, which has imported its libraries once. It reaches Docker and etcd through proxies,
and Python's audit events tell of what it is about to do to files. Each such moment is a point, with a name like
"after docker stop #1". The product's code knows nothing of this.
"""

import importlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections import Counter
from contextlib import ExitStack, suppress

from faults import FAULTS
from proxies import DOCKER, ETCD, Dropped, Proxy

PLUGINS = "ansible_collections.gpulab.core.plugins"
FILE_EVENTS = ("os.rename", "os.mkdir", "os.remove", "os.rmdir", "os.link", "os.symlink")


def file_effect(event, details):
    if event == "ctypes.dlsym":
        return {"renameat2": "exchange", "syncfs": "sync", "quotactl": "quota"}.get(details[1])
    if event == "subprocess.Popen":
        return "remove-tree" if details[1][0] == "rm" else None
    if event in FILE_EVENTS or (event == "open" and details[2] & os.O_CREAT):
        return None if str(details[0]).startswith("/run/") else event.removeprefix("os.")
    return None


class Saboteur:
    def __init__(self, job, afterwards):
        self.job, self.afterwards = job, afterwards
        self.points, self.counts, self.module = [], Counter(), 0

    def announce(self, moment):
        self.counts[moment] += 1
        self.points.append(f"{moment} #{self.counts[moment]}")
        if self.job.get("point") not in (self.points[-1], len(self.points)):
            return
        if self.job["fault"] == "hold":  # The test does the rest, such as cutting the power.
            answer({"points": self.points, "result": None})
            threading.Event().wait()
        FAULTS[self.job["fault"]](self.module, moment.split()[1], self.afterwards)

    def watch_files(self, channel):
        with suppress(OSError), channel.makefile() as lines:
            for line in lines:
                with suppress(Dropped):
                    self.announce(f"before file {line.strip()}")
                channel.sendall(b".")


def become_module(job, arguments, output, channel):
    def tell(event, details):
        if effect := file_effect(event, details):
            channel.sendall(f"{effect}\n".encode())
            channel.recv(1)

    os.setsid()
    sys.dont_write_bytecode = True  # Or the first run would have more points than the others.
    with tempfile.TemporaryFile() as given:
        given.write(json.dumps({"ANSIBLE_MODULE_ARGS": arguments}).encode())
        given.seek(0)
        os.dup2(given.fileno(), 0)
    os.dup2(output.fileno(), 1)
    for name, result in job.get("broken", {}).items():
        home, dot, function = name.rpartition(".")
        code = importlib.import_module(f"{PLUGINS}.module_utils.{home}")
        assert callable(getattr(code, function))
        setattr(code, function, lambda *given, result=result: result)
    if "fault" in job:
        sys.addaudithook(tell)
    with suppress(SystemExit):
        importlib.import_module(f"{PLUGINS}.modules.{job['module']}").main()


def run_module(job):
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
        with ExitStack() as afterwards:
            saboteur, (near, far) = Saboteur(job, afterwards), socket.socketpair()
            proxies = [Proxy(service, scratch, saboteur.announce) for service in (DOCKER, ETCD) if "fault" in job]
            options = {name: value for proxy in proxies for name, value in proxy.options.items()}
            saboteur.module = fork(become_module, job, {**job["args"], **options}, output, far)
            for proxy in proxies:
                proxy.start()
            threading.Thread(target=saboteur.watch_files, args=(near,), daemon=True).start()
            os.waitpid(saboteur.module, 0)
        for proxy in proxies:
            proxy.drain()
        output.seek(0)
        answer({"points": saboteur.points, "result": json.loads(output.read() or "null")})


def fork(work, *arguments):
    child = os.fork()
    if child:
        return child
    try:
        work(*arguments)
        sys.stdout.flush()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def answer(reply):
    sys.stdout.write(f"{json.dumps(reply)}\n")
    sys.stdout.flush()


def main():
    sys.argv[:] = ["module"]
    for name in ("docker", "etcd3gw", "pynvml"):
        importlib.import_module(f"{PLUGINS}.module_utils._system.libraries").library(name)
    for name in ("declaring", "inspecting", "keeping"):
        importlib.import_module(f"{PLUGINS}.module_utils._ansible.{name}")
    while line := sys.stdin.readline():
        job = json.loads(line)
        if "module" in job:
            if os.waitpid(fork(run_module, job), 0)[1]:
                sys.exit("The saboteur failed.")
        else:
            command = ["bash", "-c", job["shell"]]
            done = subprocess.run(command, input=job["stdin"], capture_output=True, text=True, check=False)
            answer([done.returncode, done.stdout, done.stderr])


main()
