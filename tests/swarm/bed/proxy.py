"""A proxy in front of the manager's socket, which fails in the way that a test picks."""

import re
import socketserver
import threading
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from .engine import Engine

REFUSAL = "the test's proxy refuses this update"
# The lease is in a config, so updates of configs are not among these.
ACTION = re.compile(r"/(services|nodes)/[^/]+/update")


class Fault(Enum):
    NONE = auto()
    # Every connection is closed with no reply.
    OUTAGE = auto()
    # An action gets an error, and does not reach the engine.
    REFUSE = auto()
    # An action gets no reply until the proxy is mended, and never reaches the engine.
    STALL_BEFORE = auto()
    # An action reaches the engine, but its reply is kept back until the proxy is mended, and then lost.
    STALL_AFTER = auto()


class Proxy(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path: Path, engine: Engine) -> None:
        super().__init__(str(path), Request)
        self.path, self.host, self.engine, self.fault = path, f"unix://{path}", engine, Fault.NONE
        self.struck, self.mended = threading.Event(), threading.Event()

    def mend(self) -> None:
        self.fault = Fault.NONE
        self.mended.set()


class Request(BaseHTTPRequestHandler):
    server: Proxy
    protocol_version = "HTTP/1.1"

    def relay(self) -> None:
        proxy, fault = self.server, self.server.fault
        if fault is not Fault.OUTAGE and not ACTION.search(self.path):
            fault = Fault.NONE
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if fault is Fault.NONE:
            self.reply(*proxy.engine.request(self.command, self.path, body))
            return
        if fault is Fault.STALL_AFTER:
            proxy.engine.request(self.command, self.path, body)
        proxy.struck.set()
        if fault is Fault.REFUSE:
            self.reply(500, f'{{"message": "{REFUSAL}"}}\n'.encode())
            return
        if fault is not Fault.OUTAGE:
            proxy.mended.wait()
        self.close_connection = True

    do_GET = do_POST = do_DELETE = relay

    def reply(self, status: int, body: bytes) -> None:
        try:
            self.send_response_only(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            # Tests kill the client.
            self.close_connection = True
