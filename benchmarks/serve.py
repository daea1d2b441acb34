"""Many sessions through `pfc serve` to five servers: the rate, the p99 and the memory, beside FastMCP's proxy.

    python benchmarks/serve.py [--sessions 200] [--rounds 6] [--seconds 5] [--dir DIR]

Each session sends its next call as soon as the last is answered. The two proxies take turns, round by round, and
before each round a tenth of the sessions are closed and opened again. The first round only warms up.
The servers and the client do as little as they can, so that the proxy is what is measured.
The first run installs FastMCP in an environment of its own, under .interop.
"""

import argparse
import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from mcp_latency import PFC, SCRATCH, fastmcp_python

import pfc

NAMES = [f"server{number}" for number in range(5)]
VERSION = "2025-11-25"
HELLO = {"protocolVersion": VERSION, "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
ECHO_SERVER = """
import json, sys, uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

RESULTS = {
    "initialize": lambda params: {
        "protocolVersion": params["protocolVersion"],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "echo", "version": "1"},
    },
    "tools/list": lambda params: {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]},
    "tools/call": lambda params: {"content": [{"type": "text", "text": params["arguments"]["text"]}]},
}

async def app(scope, receive, send):
    response = Response(status_code=405)
    if scope["method"] == "POST":
        message, response = await Request(scope, receive).json(), Response(status_code=202)
        if "id" in message:
            result = RESULTS[message["method"]](message.get("params"))
            response = JSONResponse({"jsonrpc": "2.0", "id": message["id"], "result": result})
    await response(scope, receive, send)

uvicorn.run(app, port=int(sys.argv[1]), lifespan="off", log_level="error", timeout_keep_alive=600)
"""
# With a client that is already connected, the proxy keeps one session to each server. That is its fastest way:
# by default it opens a new one for every call.
FASTMCP_PROXY = """
import asyncio, json, sys, uvicorn
from contextlib import AsyncExitStack
from fastmcp import Client
from fastmcp.server import create_proxy

async def main():
    async with AsyncExitStack() as stack:
        apps = {}
        for name, url in json.loads(sys.argv[2]).items():
            client, path = await stack.enter_async_context(Client(url, mode="legacy")), f"/mcp/{name}"
            apps[path] = app = create_proxy(client).http_app(path, json_response=True)
            await stack.enter_async_context(app.lifespan(app))

        async def route(scope, receive, send):
            await apps[scope["path"]](scope, receive, send)

        config = uvicorn.Config(route, port=int(sys.argv[1]), lifespan="off", log_level="error", timeout_keep_alive=600)
        await uvicorn.Server(config).serve()

asyncio.run(main())
"""


class Session:
    def __init__(self, port: int, name: str, secret: str) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self._path, self._requests = f"/mcp/{name}", 0
        self._headers = {
            "authorization": f"Bearer {secret}",
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "mcp-protocol-version": VERSION,
        }

    def open_anew(self) -> None:
        if "mcp-session-id" in self._headers:
            self._exchange("DELETE", None)
            del self._headers["mcp-session-id"]
        self._ask("initialize", HELLO)
        self._exchange("POST", {"jsonrpc": "2.0", "method": "notifications/initialized"})

    def call_until(self, deadline: float) -> list[float]:
        times = []
        while (started := time.perf_counter()) < deadline:
            text = f"call {self._requests}"
            result = self._ask("tools/call", {"name": "echo", "arguments": {"text": text}})
            times.append(time.perf_counter() - started)
            assert result["content"][0]["text"] == text, result
        return times

    def _ask(self, method: str, params: dict) -> dict:
        self._requests += 1
        body = self._exchange(
            "POST", {"jsonrpc": "2.0", "id": self._requests, "method": method, "params": params}
        )
        return json.loads(body.rpartition(b"\ndata: ")[2])["result"]  # The body, or a stream's last event.

    def _exchange(self, method: str, message: dict | None) -> bytes:
        self._connection.request(method, self._path, message and json.dumps(message).encode(), self._headers)
        response = self._connection.getresponse()
        body = response.read()
        assert response.status < 300, (response.status, body)
        if session := message and response.getheader("mcp-session-id"):
            self._headers["mcp-session-id"] = session
        return body


@dataclass
class Round:
    times: list[float]
    seconds: float
    megabytes: float


@dataclass
class Proxy:
    process: psutil.Process
    sessions: list[Session]
    rounds: list[Round] = field(default_factory=list)

    def run_round(self, threads: ThreadPoolExecutor, seconds: float) -> None:
        for session in self.sessions[len(self.rounds) % 10 :: 10] if self.rounds else self.sessions:
            session.open_anew()
        started = time.perf_counter()
        each = threads.map(lambda session: session.call_until(started + seconds), self.sessions)
        times = [taken for times in each for taken in times]
        self.rounds.append(Round(times, time.perf_counter() - started, self.process.memory_info().rss / 1e6))


def start(stack: ExitStack, log: Path, before: list[str], *after: str) -> tuple[psutil.Process, int]:
    """Runs `before`, a free port and `after` as one command, and waits until it listens there."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {**os.environ, "FASTMCP_CHECK_FOR_UPDATES": "off"}
    with log.open("ab") as output:
        process = subprocess.Popen([*before, str(port), *after], stderr=output, env=environment)
    stack.enter_context(process)
    stack.callback(process.terminate)
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return psutil.Process(process.pid), port
        time.sleep(0.05)
    sys.exit(log.read_text())


def measure(home: pfc.Home, log: Path, options: argparse.Namespace) -> dict[str, Proxy]:
    # Each caller has a grant of its own, and one session to each server.
    tools, callers = [f"{name}:echo" for name in NAMES], -(-options.sessions // len(NAMES))
    secrets = [home.grant(tools, bearer=True).bearer_secret for _ in range(callers)]
    seats = [(name, secret) for secret in secrets for name in NAMES][: options.sessions]
    with ExitStack() as stack:
        ports = {name: start(stack, log, [sys.executable, "-c", ECHO_SERVER])[1] for name in NAMES}
        urls = {name: f"http://127.0.0.1:{port}/mcp" for name, port in ports.items()}
        tables = (f'[upstreams.{name}]\nurl = "{url}"\n' for name, url in urls.items())
        (home.path / "pfc.toml").write_text("".join(tables))
        started = {
            "pfc": start(stack, log, [*PFC, "serve", "--home", str(home.path), "--listen"]),
            "FastMCP": start(stack, log, [fastmcp_python(), "-c", FASTMCP_PROXY], json.dumps(urls)),
        }
        proxies = {
            name: Proxy(process, [Session(port, *seat) for seat in seats])
            for name, (process, port) in started.items()
        }
        threads = stack.enter_context(ThreadPoolExecutor(options.sessions))
        for _ in range(1 + options.rounds):
            for proxy in proxies.values():
                proxy.run_round(threads, options.seconds)
    return proxies


def show(proxies: dict[str, Proxy]) -> None:
    print(f"{'':8} {'calls':>7} {'calls/s':>8} {'median ms':>10} {'p99 ms':>8}   MB after each round")
    for name, proxy in proxies.items():
        rounds = proxy.rounds[1:]
        times = [taken for each in rounds for taken in each.times]
        rate = len(times) / sum(each.seconds for each in rounds)
        median, p99 = statistics.median(times) * 1e3, statistics.quantiles(times, n=100)[-1] * 1e3
        memory = " ".join(f"{each.megabytes:.0f}" for each in rounds)
        print(f"{name:8} {len(times):7} {rate:8.0f} {median:10.0f} {p99:8.0f}   {memory}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sessions", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=5, help="of each round")
    parser.add_argument("--dir", type=Path, default=SCRATCH)
    options = parser.parse_args()
    options.dir.mkdir(exist_ok=True)

    with tempfile.TemporaryDirectory(dir=options.dir) as folder:
        home = pfc.Home(Path(folder, "home")).initialize()
        proxies = measure(home, Path(folder, "log"), options)
        report = pfc.verify_ledger(home.ledger_path, trust=home.trust())
        assert report.ok
        assert report.allowed == sum(len(each.times) for each in proxies["pfc"].rounds)
    print(f"{options.sessions} sessions over {len(NAMES)} servers; the audit found each of pfc's calls")
    show(proxies)


if __name__ == "__main__":
    main()
