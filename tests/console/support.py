"""A real console on loopback, a client of its API, and an agent whose calls it shows."""

import json
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import pfc
from pfc.console.server import open_console

MARKUP = "<img src=x onerror=alert(1)>"


class Answer(NamedTuple):
    status: int
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Client:
    def __init__(self, link):
        parts = urlsplit(link)
        self.link, self.host, self.secret = link, parts.netloc, parts.fragment.removeprefix("login=")
        self.headers = {"Content-Type": "application/json"}

    def send(self, method, path, body=None, **headers):
        given = self.headers | {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(HTTPConnection(self.host, timeout=60)) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, given)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def get(self, name, expect=200, **query):
        answer = self.send("GET", f"/api/{name}?{urlencode(query)}")
        assert answer.status == expect, answer
        return answer.json

    def post(self, name, expect=200, **body):
        answer = self.send("POST", f"/api/{name}", body)
        assert answer.status == expect, answer
        return answer.json

    def log_in(self):
        self.headers["Authorization"] = f"Bearer {self.post('login', secret=self.secret)['token']}"
        return self


@contextmanager
def running(home, key_files=()):
    with open_console(home, 0, key_files, "human:owner") as console:
        thread = threading.Thread(target=console.run)
        thread.start()
        try:
            yield Client(console.login_link)
        finally:
            console.server.should_exit = True
            thread.join()


class Agent:
    """Calls the connector `bank` through a real gateway. `ran` has the arguments that reached it."""

    name = "bank"

    def __init__(self, home):
        self.ran = []
        self.gateway = home.gateway([self])

    def execute(self, call):
        self.ran.append(call.arguments)
        return {"done": True}

    def send(self, token, tool, **arguments):
        """Gives "ran", or the codes of the refusal."""
        try:
            self.receipt_id = self.gateway.call(token, pfc.Call("bank", tool, "call", arguments)).receipt_id
        except pfc.CallRefusedError as refusal:
            self.receipt_id = refusal.receipt_id
            return " ".join(refusal.codes)
        return "ran"

    def close(self):
        self.gateway.close()
