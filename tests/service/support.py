"""A real `pfc serve` process, with fault servers behind it."""

import http.client
import json
import signal
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

from tests.mcp.rig import GRANTED, PFC, Rig, eventually
from tests.mcp.wire import PATIENCE, HttpClient


def upstream(name, command):
    return f"[upstreams.{name}]\ncommand = {json.dumps([str(word) for word in command])}\n"


def fetch(url, method="GET", context=None, **headers):
    """The response, with its body as `text`."""
    parts = urlsplit(url)
    if context is None:
        connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)
    else:
        connection = http.client.HTTPSConnection(parts.netloc, timeout=PATIENCE, context=context)
    with closing(connection):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, parts.path or "/", headers=named)
        response = connection.getresponse()
        response.text = response.read().decode()
    return response


class ServiceRig(Rig):
    def upstreams(self, *names):
        return "".join(upstream(name, self.server_command) for name in names)

    def serve(self, settings, *options):
        self.configure(settings)
        with self.log_path.open("ab") as log:
            command = [*PFC, "serve", "--listen", "0", *options]
            self.process = self.spawn(command, stdin=subprocess.DEVNULL, stderr=log)
        eventually(lambda: self.events("serving") or self.process.poll() is not None)
        assert self.process.poll() is None, self.log_path.read_text()
        self.url = self.events("listening")[0]["url"]

    def run(self, *arguments):
        """A command in the service's home. Returns its output."""
        done = subprocess.run([*PFC, *arguments], env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def caller(self, name, tools=GRANTED):
        """A client with a grant of its own on that upstream, which has yet to shake hands."""
        return HttpClient(f"{self.url}/mcp/{name}", self.grant(*tools, connector=name)[1])

    def reload(self, settings=None):
        """Returns the event that says how it went."""
        if settings is not None:
            self.configure(settings)
        before = {name: len(self.events(name)) for name in ("reloaded", "reload-failed")}
        self.process.send_signal(signal.SIGHUP)
        return eventually(
            lambda: [each for name, seen in before.items() for each in self.events(name)[seen:]]
        )[0]

    def samples(self):
        families = text_string_to_metric_families(fetch(f"{self.url}/metrics").text)
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        return sum(each.value for each in self.samples() if each.name == name and each.labels == labels)
