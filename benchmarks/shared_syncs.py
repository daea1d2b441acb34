"""How many syncs a call costs on a slow disk, for one HTTP session and for many at once.

    python benchmarks/shared_syncs.py [--sessions 32] [--calls 20] [--sync-ms 50]

A real `pfc gateway --listen` runs with a delay added to every sync, and each session calls its own small server.
"""

import argparse
import http.client
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pfc

SLOW_DISK = """
import os, runpy, sys, time
from pfc import disk
tally, seconds = os.open(sys.argv.pop(1), os.O_WRONLY | os.O_CREAT | os.O_APPEND), float(sys.argv.pop(1))
def slow_sync(descriptor, sync=disk.sync_descriptor):
    os.write(tally, b".")
    time.sleep(seconds)
    sync(descriptor)
disk.sync_descriptor = slow_sync
runpy.run_module("pfc", run_name="__main__")
"""
SERVER = """
import json, sys
for line in sys.stdin:
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": {"content": []}}), flush=True)
"""


class Session:
    def __init__(self, url: str, secret: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc)
        self._headers = {"authorization": f"Bearer {secret}", "content-type": "application/json"}
        self._headers["accept"] = "application/json"
        self._headers["mcp-session-id"] = self._ask("initialize", {})

    def call(self, times: int) -> None:
        for _ in range(times):
            self._ask("tools/call", {"name": "echo"})

    def _ask(self, method: str, params: dict[str, str]) -> str:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self._connection.request("POST", "/mcp", json.dumps(message), self._headers)
        response = self._connection.getresponse()
        assert json.loads(response.read())["result"]["content"] == []
        return response.getheader("mcp-session-id", "")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sessions", type=int, default=32)
    parser.add_argument("--calls", type=int, default=20, help="for each session")
    parser.add_argument("--sync-ms", type=float, default=50)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home, tally, log = (
            pfc.Home(Path(folder, "home")).initialize(),
            Path(folder, "syncs"),
            Path(folder, "log"),
        )
        at_home = ["--home", str(home.path)]
        grant = [sys.executable, "-m", "pfc", "grant", *at_home, "--tool", "x:echo", "--bearer", "--json"]
        secret = json.loads(subprocess.check_output(grant))["bearerSecret"]
        command = [
            sys.executable,
            "-c",
            SLOW_DISK,
            str(tally),
            str(options.sync_ms / 1000),
            "gateway",
            *at_home,
        ]
        command += ["--connector", "x", "--listen", "0", "--", sys.executable, "-S", "-c", SERVER]
        with log.open("w") as output, subprocess.Popen(command, stderr=output) as gateway:
            try:
                while "\n" not in log.read_text() and gateway.poll() is None:
                    time.sleep(0.05)
                url = json.loads(log.read_text().partition("\n")[0])["url"]
                print(f"{'sessions':>8} {'syncs a call':>13} {'calls a second':>15}")
                for count in (1, options.sessions):
                    sessions = [Session(url, secret) for _ in range(count)]
                    before, started, calls = tally.stat().st_size, time.perf_counter(), count * options.calls
                    with ThreadPoolExecutor(count) as pool:
                        list(pool.map(lambda session: session.call(options.calls), sessions))
                    rate, syncs = calls / (time.perf_counter() - started), tally.stat().st_size - before
                    print(f"{count:8} {syncs / calls:13.2f} {rate:15.0f}")
            finally:
                gateway.terminate()
        report = pfc.verify_ledger(home.ledger_path, trust=home.trust())
        assert (report.ok, report.allowed) == (True, (1 + options.sessions) * options.calls)
        assert report.outcome_unknown == 0


if __name__ == "__main__":
    main()
