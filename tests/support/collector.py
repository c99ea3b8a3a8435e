"""A loopback OpenLineage backend."""

import gzip
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(check, seconds=120, what=None, pause=0.1):
    """Poll until ``check()`` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or check}"
        time.sleep(pause)
    return result


class Collector(ThreadingHTTPServer):
    """Keeps the events that it accepts. Set ``answer`` to a function of (event, headers) that gives
    a status, or a status and headers, to play a faulty backend."""

    daemon_threads = True

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.events = []
        self.answer = lambda event, headers: 200
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def of(self, job, state=None):
        return [e for e in self.events if e["job"]["name"] == job and state in (None, e["eventType"])]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        event = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body)
        answer = self.server.answer(event, self.headers)
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        if status < 300:
            self.server.events.append(event)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": "0"}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
