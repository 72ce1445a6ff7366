"""A worker's health checks, for a container engine. The supervisor answers them, as it may have no thread."""

import json
import socket
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer
from typing import Any


class _Handler(BaseHTTPRequestHandler):
    server: "Probe"
    timeout = 0.5

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path not in ("/healthz", "/readyz"):
            status, reply = 404, {"detail": "a worker answers /healthz and /readyz"}
        elif path == "/readyz" and (absent := self.server.absent()):
            status, reply = 503, {"detail": f"not working: {', '.join(absent)}"}
        else:
            status, reply = 200, {"status": "ok"}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_: Any) -> None:
        pass


class Probe(TCPServer):
    """`absent` names the workers that are not working."""

    def __init__(self, listener: socket.socket, absent: Callable[[], list[str]]) -> None:
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.absent = listener, absent

    def answer(self, wait_seconds: float) -> None:
        """One request, if it comes in that time."""
        self.timeout = wait_seconds
        self.handle_request()

    def handle_error(self, *_: Any) -> None:
        """A client that hung up."""
