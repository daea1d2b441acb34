"""A real `pfc gateway` process, with a home of its own and the fault server behind it."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import pfc
from pfc.format.grants import bearer_hash
from tests.mcp.wire import PATIENCE, HttpClient, StdioClient, tool_call

PFC = [sys.executable, "-m", "pfc"]
FAULT_SERVER = [sys.executable, "-S", "-E", str(Path(__file__).with_name("fault_server.py"))]
TRANSPORTS = ["stdio-stdio", "stdio-http", "http-stdio", "http-http"]
GRANTED = [
    *("echo", "rich", "progress", "slow", "changes", "fail", "env", "big", "surrogate", "die"),
    *("banner", "nan", "ask", "task", "spawn", "roots", "routed", "forge", "resume"),
]


def eventually(probe):
    deadline = time.monotonic() + PATIENCE
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def any_running(pids):
    listed = subprocess.run(
        ["ps", "-o", "stat=", "-p", ",".join(map(str, pids))], capture_output=True, text=True
    )
    assert not listed.stderr
    return any(not state.startswith("Z") for state in listed.stdout.split())


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []


def text_of(answer):
    return answer["result"]["content"][0]["text"]


def receipt_of(answer):
    meta = answer["result"]["_meta"] if "result" in answer else answer["error"]["data"]
    return (meta.get("pfc/receipt") or meta["pfc/refusal"])["receiptId"]


def codes_of(answer):
    meta = answer["result"]["_meta"] if "result" in answer else answer["error"]["data"]
    return meta["pfc/refusal"]["codes"]


class Rig(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.home = pfc.Home(folder / "rig-home").initialize()
        self.journal_path = folder / "journal"
        self.server_command = [*FAULT_SERVER, str(self.journal_path)]
        self.environment = {**os.environ, "PFC_HOME": str(self.home.path)}
        self.log_path = folder / "gateway.log"

    def grant(self, *tools, connector="x"):
        """Returns the token's id and its bearer secret."""
        secret, home = secrets.token_hex(16), self.home
        with home.ledger() as ledger:
            root = pfc.issue_root(
                ledger,
                home.key("governance-layer"),
                agent="orchestrator",
                tools=[f"{connector}:{tool}" for tool in tools],
                ttl=timedelta(hours=1),
                granted_by="human:owner",
            )
            extensions = {"bearerHash": bearer_hash(secret)}
            token = pfc.issue_token(
                ledger, home.key("orchestrator"), root.receipt_id, delegatee="gateway", extensions=extensions
            )
        return token.token_id, secret

    def revoke(self, token):
        """From the test's process, which is not the gateway's."""
        with self.home.ledger() as ledger:
            pfc.revoke(ledger, self.home.key("governance-layer"), token)

    def configure(self, text):
        (self.home.path / "pfc.toml").write_text(text)

    def spawn(self, command, **options):
        process = subprocess.Popen(command, env=self.environment, **options)
        self.callback(_stop, process)
        return process

    def http_upstream(self, command=None):
        self.upstream = self.spawn(
            [*(command or self.server_command), "--http"], stdout=subprocess.PIPE, text=True
        )
        with self.upstream.stdout as output:
            return output.readline().strip()

    def launch(self, *arguments):
        with self.log_path.open("ab") as log:
            self.process = self.spawn(
                [*PFC, "gateway", "--connector", "x", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        return self.process

    def listen(self, *arguments):
        before = len(self.events("listening"))
        self.launch("--listen", "0", *arguments).stdout.close()
        self.url = eventually(lambda: self.events("listening")[before:])[0]["url"]
        return self.url

    def start(self, transports="stdio-stdio", tools=GRANTED):
        """Returns a client that has shaken hands."""
        self.front, self.back = transports.split("-")
        self.token, self.secret = self.grant(*tools)
        self.behind = (
            ["--upstream", self.http_upstream()] if self.back == "http" else ["--", *self.server_command]
        )
        if self.front == "http":
            self.listen(*self.behind)
        self.client = self.connect().shake_hands()
        return self.client

    def connect(self):
        if self.front == "http":
            return HttpClient(self.url, self.secret)
        return StdioClient(self.launch("--token", self.token, *self.behind))

    def start_slow_call(self, client):
        """Returns once the server is at work. Creating the file that is returned lets it finish."""
        release = self.folder / "release"
        client.send(tool_call("slow", {"until": str(release)}, id="slow"))
        eventually(lambda: self.received(str(release)))
        return release

    def events(self, name):
        lines = self.log_path.read_text().split("\n")[:-1] if self.log_path.exists() else []
        return [
            event for line in lines if line.startswith("{") and (event := json.loads(line))["event"] == name
        ]

    def journal(self):
        return json_lines(self.journal_path)

    def received(self, text):
        """The upstream's journal entries for messages that hold `text`."""
        return [entry for entry in self.journal() if text in entry.get("raw", "")]

    def artifacts(self, kind):
        payloads = (entry.get("payload", {}) for entry in json_lines(self.home.ledger_path))
        return [payload for payload in payloads if payload.get("artifactType") == kind]

    def boundaries(self):
        return self.artifacts("BoundaryReceipt")

    def boundary(self, answer):
        (found,) = (each for each in self.boundaries() if each["receiptId"] == receipt_of(answer))
        return found

    def outcome(self, receipt_id):
        results = self.artifacts("ExecutionResultReceipt")
        return next((each["outcome"] for each in results if each["boundaryReceiptId"] == receipt_id), None)

    def audit(self):
        home = self.home
        payloads = home.payloads_path if home.payloads_path.exists() else None
        report = pfc.verify_ledger(home.ledger_path, trust=home.trust(), payloads=payloads)
        assert report.ok, report.violations
        return report


def _stop(process):
    if process.stdin:
        process.stdin.close()
    process.terminate()
    try:
        process.wait(PATIENCE)
    finally:
        process.kill()
