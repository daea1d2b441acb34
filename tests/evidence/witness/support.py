"""A real witness on a local port, and stand-ins for witnesses that misbehave."""

import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.tlog.support import Key, Tree

LOG = Key("example.org/log")
TREE = Tree.of(40)
FORK = Tree([*TREE.entries[:3], b"another", *TREE.entries[4:]])


def exchange(server, method, path, body=None, headers=None):
    connection = HTTPConnection("127.0.0.1", server.server_port, timeout=10)
    try:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers["Content-Type"]
    finally:
        connection.close()


@contextmanager
def stand_in(respond):
    """A server whose every answer is `respond(path)`: status, body and headers. Yields its URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            status, body, headers = respond(self.path)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def stalled():
    """A witness that answers nothing until the block ends. Yields its URL and an event set once asked."""
    asked, release = threading.Event(), threading.Event()

    def respond(_):
        asked.set()
        release.wait()
        return 503, "", {}

    with stand_in(respond) as url:
        try:
            yield url, asked
        finally:
            release.set()
