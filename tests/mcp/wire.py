"""Clients that send exactly the bytes they are given, which no SDK would."""

import http.client
import itertools
import json
import queue
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

PATIENCE = 30
VERSION = "2026-07-28"
ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
_ids = itertools.count(1000)


def request(method, params=None, id=None):
    return {
        "jsonrpc": "2.0",
        "id": next(_ids) if id is None else id,
        "method": method,
        "params": params or {},
    }


def tool_call(name, arguments=None, id=None, **params):
    return request("tools/call", {"name": name, "arguments": arguments or {}, **params}, id)


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


def encoded(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


class Client:
    def __init__(self):
        self.inbox = queue.Queue()

    def receive(self):
        return self.inbox.get(timeout=PATIENCE)

    def ask(self, message):
        self.send(message)
        return self.receive()

    def call(self, name, arguments=None, **params):
        message = tool_call(name, arguments, **params)
        answer = self.ask(message)
        assert answer["id"] == message["id"], answer
        return answer

    def shake_hands(self):
        assert "result" in self.ask(request("initialize", HELLO))
        self.send(notification("notifications/initialized"))
        return self


class StdioClient(Client):
    def __init__(self, process):
        super().__init__()
        self._process = process
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self._process.stdout as lines:
            for line in lines:
                self.inbox.put(json.loads(line))

    def send(self, message):
        self._process.stdin.write(encoded(message) + b"\n")
        self._process.stdin.flush()


class HttpClient(Client):
    def __init__(self, url, secret):
        super().__init__()
        self._address = urlsplit(url)
        self.headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
        if secret:
            self.headers["authorization"] = f"Bearer {secret}"

    def open(self, message=None, method="POST", **headers):
        """Sends a request and returns its connection. A header given as None is left out."""
        given = {name.replace("_", "-"): value for name, value in headers.items()}
        merged = {**self.headers, **_mirrored(message), **given}
        connection = http.client.HTTPConnection(self._address.netloc, timeout=PATIENCE)
        body = None if message is None else encoded(message)
        connection.request(
            method, self._address.path, body, {name: value for name, value in merged.items() if value}
        )
        return connection

    def exchange(self, message=None, method="POST", **headers):
        """The status and the JSON body."""
        connection = self.open(message, method, accept="application/json", **headers)
        response = connection.getresponse()
        body = response.read()
        connection.close()
        return response.status, json.loads(body) if body else None

    def send(self, message):
        connection = self.open(message)
        threading.Thread(target=self._read, args=(connection,), daemon=True).start()
        return lambda: connection.sock.shutdown(socket.SHUT_RDWR)

    def _read(self, connection):
        with suppress(OSError, http.client.HTTPException), connection.getresponse() as response:
            if session := response.getheader("mcp-session-id"):
                self.headers["mcp-session-id"] = session
            if response.getheader("content-type") == "application/json":
                self.inbox.put(json.loads(response.read()))
            for line in response:
                if line.startswith(b"data:"):
                    self.inbox.put(json.loads(line[5:]))
        connection.close()


def _mirrored(message):
    params = message.get("params", {}) if isinstance(message, dict) else {}
    if not ENVELOPE.keys() <= params.get("_meta", {}).keys():
        return {}
    name = params.get("name", params.get("uri"))
    return {"mcp-protocol-version": VERSION, "mcp-method": message["method"], "mcp-name": name}
