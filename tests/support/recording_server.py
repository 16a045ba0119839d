"""A loopback server that keeps each request as it arrived."""

import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Arrival:
    """Headers are sorted and their names in lower case, as neither order nor case means anything."""

    line: str
    headers: tuple[tuple[str, str], ...]
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def __getattr__(self, name):
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self._reply

    def _reply(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = tuple(sorted((name.lower(), value) for name, value in self.headers.items()))
        with self.server.lock:
            self.server.arrivals.append(Arrival(self.requestline, headers, body))
            self.server.ports.add(self.client_address[1])
            status, delay_s = self.server.script(len(self.server.arrivals))
        time.sleep(delay_s)
        connection = "close" if self.close_connection else "keep-alive"
        head = f"HTTP/1.1 {status} X\r\nContent-Length: 2\r\nConnection: {connection}\r\n\r\n"
        self.wfile.write(head.encode() + b"ok" * (self.command != "HEAD"))

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def take(self):
        """The requests since the last call, and how many connections carried them."""
        with self.lock:
            taken, self.arrivals, self.ports = (self.arrivals, len(self.ports)), [], set()
        return taken


@contextmanager
def recording_server(script=lambda number: (200, 0.002)):
    """`script` gives the status and the delay of each reply, by its number from 1."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.lock, server.script, server.arrivals, server.ports = threading.Lock(), script, [], set()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
