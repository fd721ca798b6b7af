"""Proxies in front of a test host's Docker and etcd, which announce each request that changes something."""

import http.client
import http.server
import json
import re
import socket
import socketserver
import ssl
import threading
from contextlib import suppress
from urllib.parse import urlsplit

DOCKER, ETCD = "docker", "etcd"


class Dropped(ConnectionError):
    """Raised by whoever is told of a request, to cut its connection."""


class DockerConnection(http.client.HTTPConnection):
    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect("/var/run/docker.sock")


def connect(service):
    if service == DOCKER:
        return DockerConnection("localhost")
    with open("/etc/gpulab/etcd.json") as stream:
        config = json.load(stream)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(config["ca_cert"])
    context.load_cert_chain(config["client_cert"], config["client_key"])
    return http.client.HTTPSConnection(urlsplit(config["endpoints"][0]).netloc, context=context)


def effect_of(service, method, path, body):
    """Such as "docker stop". None for a request that only reads."""
    if service == ETCD:
        return "etcd write" if re.search(rb"request_(put|delete_range)", body) else None
    if method == "GET":
        return None
    return f"docker {'remove' if method == 'DELETE' else urlsplit(path).path.rpartition('/')[2]}"


class Relay(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    upstream = None

    def relay(self):
        service, announce = self.server.service, self.server.announce
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        effect = effect_of(service, self.command, self.path, body)
        self.upstream = self.upstream or connect(service)
        with self.server.busy:
            if effect:
                announce(f"before {effect}")
            self.upstream.request(self.command, self.path, body, {"Content-Type": "application/json"})
            if effect:
                announce(f"during {effect}")
            reply = self.upstream.getresponse()
            content = reply.read()
        if effect:
            announce(f"after {effect}")
        head = f"HTTP/1.1 {reply.status} {reply.reason}\r\nContent-Type: {reply.getheader('Content-Type')}\r\n"
        self.wfile.write(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)

    do_GET = do_POST = do_DELETE = relay

    def handle(self):
        with suppress(OSError, http.client.HTTPException):
            super().handle()


class Proxy:
    """Listens at once, so that a module can be forked with its address before any thread exists."""

    def __init__(self, service, directory, announce):
        if service == DOCKER:
            self.server = socketserver.ThreadingUnixStreamServer(f"{directory}/docker.sock", Relay)
            self.options = {"docker_host": f"unix://{directory}/docker.sock"}
        else:
            self.server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
            self.options = {"etcd_endpoints": [f"http://127.0.0.1:{self.server.server_address[1]}"]}
        self.server.service, self.server.announce, self.server.busy = service, announce, threading.Lock()
        self.server.daemon_threads = True

    def start(self):
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def drain(self):
        """Wait for the request that the service is working on."""
        with self.server.busy:
            pass
