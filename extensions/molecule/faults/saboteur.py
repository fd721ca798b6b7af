"""Runs on a test host: one module call through proxies for Docker and etcd, with a fault at one of its writes.

Reads {"command", "args", "fault", "point"} and prints how many points the call passed. The points are the moments
before and after each request that changes something. `kill` is kill -9, `outage` makes that service unreachable from
then on, and `drop` cuts that one connection.
"""

import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from urllib.parse import urlsplit

WRITES = (b"POST /v1.", b"DELETE /v1.", b"POST /v3/kv/txn")


class Saboteur:
    def __init__(self, fault, point):
        self.fault, self.point, self.passed = fault, point, 0
        self.down = set()
        self.module = None

    def strikes(self, service):
        self.passed += 1
        if self.passed - 1 != self.point:
            return False
        if self.fault == "kill":
            os.killpg(self.module.pid, signal.SIGKILL)
        elif self.fault == "outage":
            self.down.add(service)
        return True

    def serve(self, listener, connect):
        while True:
            client = listener.accept()[0]
            if connect in self.down:
                client.close()
                continue
            pair, awaited = (client, connect()), threading.Event()
            for source, target in (pair, pair[::-1]):
                arguments = (source, target, source is client, awaited, connect)
                threading.Thread(target=self.relay, args=arguments, daemon=True).start()

    def relay(self, source, target, asking, awaited, service):
        with suppress(OSError):
            while (data := source.recv(65536)) and service not in self.down:
                if asking and data.startswith(WRITES):
                    if self.strikes(service):
                        break
                    awaited.set()
                elif not asking and awaited.is_set() and data.startswith(b"HTTP/"):
                    awaited.clear()
                    if self.strikes(service):
                        break
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def docker():
    connection = socket.socket(socket.AF_UNIX)
    connection.connect("/var/run/docker.sock")
    return connection


def etcd():
    """One thread does all the TLS, since a TLS socket cannot be read and written at once."""
    with open("/etc/gpulab/etcd.json") as stream:
        config = json.load(stream)
    context, url = ssl.create_default_context(cafile=config["ca_cert"]), urlsplit(config["endpoints"][0])
    context.load_cert_chain(config["client_cert"], config["client_key"])
    secure = context.wrap_socket(socket.create_connection((url.hostname, url.port)), server_hostname=url.hostname)
    near, far = socket.socketpair()
    threading.Thread(target=pump, args=(far, secure), daemon=True).start()
    return near


def pump(plain, secure):
    with plain, secure, suppress(OSError):
        secure.settimeout(0.005)
        plain.settimeout(0.005)
        while True:
            for source, target in ((plain, secure), (secure, plain)):
                with suppress(TimeoutError):
                    data = source.recv(65536)
                    if not data:
                        return
                    target.settimeout(None)
                    target.sendall(data)
                    target.settimeout(0.005)


def main():
    job = json.load(sys.stdin)
    saboteur = Saboteur(job["fault"], job["point"])
    with tempfile.TemporaryDirectory() as scratch:
        for_docker = socket.create_server(f"{scratch}/docker.sock", family=socket.AF_UNIX)
        for_etcd = socket.create_server(("127.0.0.1", 0))
        for listener, connect in ((for_docker, docker), (for_etcd, etcd)):
            threading.Thread(target=saboteur.serve, args=(listener, connect), daemon=True).start()
        arguments = {
            **job["args"],
            "docker_host": f"unix://{scratch}/docker.sock",
            "etcd_endpoints": [f"http://127.0.0.1:{for_etcd.getsockname()[1]}"],
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        saboteur.module = subprocess.Popen(job["command"].split(), start_new_session=True, **pipes)
        output = saboteur.module.communicate(json.dumps({"ANSIBLE_MODULE_ARGS": arguments}))[0]
    print(json.dumps({"passed": saboteur.passed, "result": json.loads(output) if output.strip() else None}))


main()
