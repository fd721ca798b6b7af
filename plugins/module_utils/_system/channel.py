"""A connection between the two hosts of a move.

Each makes a key for the occasion and trusts only the other's certificate, so nothing secret passes the controller.
"""

from __future__ import annotations

import json
import socket
import ssl
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .._model.errors import LabError
from .tree_stream import Frame

_KEYS = Path("/run/gpulab-move")
_LENGTHS = struct.Struct("!II")
_HANDSHAKE = 60
_NO_CHECK_TIME = 0x200000  # OpenSSL's flag. A certificate that is a second old must not fail on a slower clock.


def make_identity(label: str) -> str:
    """Returns the certificate. The key stays on this host until `context_for` takes it."""
    _KEYS.mkdir(mode=0o700, exist_ok=True)
    key, certificate = _files(label)
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    command += ["-subj", f"/CN={label}", "-keyout", str(key), "-out", str(certificate)]
    try:
        subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError) as error:
        raise LabError(f"openssl could not make a key for the move ({error}). Install openssl.") from error
    return certificate.read_text(encoding="ascii")


def context_for(label: str, peer: str, server: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname, context.verify_mode = False, ssl.CERT_REQUIRED
    context.verify_flags |= _NO_CHECK_TIME
    context.load_verify_locations(cadata=peer)
    key, certificate = _files(label)
    context.load_cert_chain(certificate, key)
    key.unlink()
    certificate.unlink()
    return context


def listen(port: int) -> socket.socket:
    both = socket.has_dualstack_ipv6()
    try:
        return socket.create_server(("", port), family=socket.AF_INET6 if both else socket.AF_INET, dualstack_ipv6=both)
    except OSError as error:
        raise LabError(f"Port {port} cannot be opened for the move ({error}). Choose another move_port.") from error


def accept(listener: socket.socket, context: ssl.SSLContext, patience: float) -> Channel | None:
    """The first caller that has the right key, or None."""
    deadline = time.monotonic() + patience
    with listener:
        while (left := deadline - time.monotonic()) > 0:
            listener.settimeout(left)
            with suppress(OSError):
                connection = listener.accept()[0]
                connection.settimeout(_HANDSHAKE)
                return Channel(context.wrap_socket(connection, server_side=True))
    return None


def connect(address: str, port: int, context: ssl.SSLContext) -> Channel:
    try:
        return Channel(context.wrap_socket(socket.create_connection((address, port), _HANDSHAKE)))
    except OSError as error:
        raise LabError(
            f"The source of the move does not answer at {address}, port {port} ({error}). Nothing was changed. "
            "Set move_address to one that this host reaches, or move_port to one that the firewall lets through."
        ) from error


class Channel:
    def __init__(self, connection: ssl.SSLSocket) -> None:
        # A side may be silent for as long as it verifies or unpacks, so only the kernel can tell that it is gone.
        connection.settimeout(None)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in ((socket.TCP_KEEPIDLE, 30), (socket.TCP_KEEPINTVL, 10), (socket.TCP_KEEPCNT, 9)):
            connection.setsockopt(socket.IPPROTO_TCP, option, value)
        self._connection = connection
        self._reader, self._writer = connection.makefile("rb", 1 << 18), connection.makefile("wb", 1 << 18)

    def put(self, frame: Frame) -> None:
        header = json.dumps(frame[0]).encode()
        with _breaking():
            self._writer.write(_LENGTHS.pack(len(header), len(frame[1])) + header + frame[1])

    def say(self, **message: Any) -> None:
        self.put((message, b""))
        with _breaking():
            self._writer.flush()

    def get(self) -> Frame:
        """Raises what the other side reports as its failure."""
        header_length, data_length = _LENGTHS.unpack(self._read(_LENGTHS.size))
        header = json.loads(self._read(header_length))
        if "error" in header:
            raise LabError(header["error"])
        return header, self._read(data_length)

    def hear(self) -> dict[str, Any]:
        return self.get()[0]

    def close(self) -> None:
        for part in (self._writer, self._reader, self._connection):
            with suppress(OSError):
                part.close()

    def _read(self, length: int) -> bytes:
        with _breaking():
            data = self._reader.read(length)
            if len(data) < length:
                raise ConnectionResetError("the other host hung up")
        return data


@contextmanager
def _breaking() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LabError(f"The connection of the move broke ({error}). Nothing is lost: run it again.") from error


def _files(label: str) -> tuple[Path, Path]:
    return _KEYS / f"{label}.key", _KEYS / f"{label}.crt"
