"""Append what is posted to /run/hooked."""

from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with open("/run/hooked", "ab") as log:
            log.write(self.rfile.read(int(self.headers["Content-Length"])) + b"\n")
        self.send_response(204)
        self.end_headers()


server = HTTPServer(("127.0.0.1", 8099), Handler)
open("/run/hooked", "w").close()
server.serve_forever()
