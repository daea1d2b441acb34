"""What the gateway adds to a call to mcp-server-time and to start-up, beside no proxy and FastMCP's.

    python benchmarks/mcp_latency.py [--calls 1000] [--starts 5] [--style stateless] [--dir DIR]

One official SDK client drives every route over stdio, taking turns call by call so that noise hits them alike.
The gateway runs in pure Python and, if the accelerator is installed, with that too.
Each has its own ledger, kept under --dir, whose disk decides what a sync costs.
The first run installs FastMCP in an environment of its own, under .interop.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from itertools import cycle, islice, permutations
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

import pfc
from pfc import accelerator

PFC = [sys.executable, "-m", "pfc"]
SERVER = [sys.executable, "-m", "mcp_server_time"]
FASTMCP_PROXY = """
import sys
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy
create_proxy(StdioTransport(sys.argv[1], sys.argv[2:])).run(show_banner=False, log_level="ERROR")
"""
WARM_UP_CALLS = 50
SCRATCH = Path(__file__).resolve().parents[1] / ".interop"


def fastmcp_python() -> str:
    python = SCRATCH / "fastmcp/bin/python"
    if not python.with_name("fastmcp").exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "fastmcp"], check=True)
    return str(python)


def connect(command: list[str], log: Path, mode: str) -> Client:
    environment = {**os.environ, "FASTMCP_CHECK_FOR_UPDATES": "off"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed program has its bytecode.
    server = StdioServerParameters(command=command[0], args=command[1:], env=environment)
    return Client(stdio_client(server, errlog=log.open("a")), mode=mode)


async def timed_call(client: Client) -> float:
    started = time.perf_counter()
    result = await client.call_tool("get_current_time", {"timezone": "UTC"})
    elapsed = time.perf_counter() - started
    assert not result.is_error, result
    return elapsed


async def call_times(
    commands: dict[str, list[str]], log: Path, mode: str, calls: int
) -> dict[str, list[float]]:
    names = list(commands)
    times: dict[str, list[float]] = {name: [] for name in names}
    async with AsyncExitStack() as stack:
        clients = {
            name: await stack.enter_async_context(connect(commands[name], log, mode)) for name in names
        }
        # Each follows each other equally often, and never itself.
        for others in islice(cycle(permutations(names[1:])), WARM_UP_CALLS + calls):
            for name in (names[0], *others):
                times[name].append(await timed_call(clients[name]))
    return {name: each[WARM_UP_CALLS:] for name, each in times.items()}


async def start_times(
    commands: dict[str, list[str]], log: Path, mode: str, starts: int
) -> dict[str, list[float]]:
    """From launching the command to the answer to the first call."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(starts):
        for name, command in commands.items():
            started = time.perf_counter()
            async with connect(command, log, mode) as client:
                await timed_call(client)
                times[name].append(time.perf_counter() - started)
    return times


def sync_seconds(folder: Path) -> float:
    times = []
    with (folder / "sync-probe").open("ab", buffering=0) as file:
        for _ in range(200):
            started = time.perf_counter()
            file.write(b"x" * 1200)
            os.fsync(file.fileno())
            times.append(time.perf_counter() - started)
    return statistics.median(times)


def gateway_command(home: pfc.Home, native_switch: str) -> list[str]:
    at_home = ["--home", str(home.path)]
    granted = subprocess.check_output([*PFC, "grant", *at_home, "--tool", "time:get_current_time", "--json"])
    gateway = [*PFC, "gateway", *at_home, "--token", json.loads(granted)["tokenId"], "--connector", "time"]
    return ["env", f"PFC_NATIVE={native_switch}", *gateway, "--", *SERVER]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--starts", type=int, default=5)
    parser.add_argument("--style", choices=["handshake", "stateless"], default="handshake")
    parser.add_argument("--dir", type=Path, default=SCRATCH)
    options = parser.parse_args()
    options.dir.mkdir(exist_ok=True)

    with tempfile.TemporaryDirectory(dir=options.dir) as folder:
        ways = {"pfc, pure": "0", **({"pfc, accelerated": "1"} if accelerator.native() else {})}
        homes = {name: pfc.Home(Path(folder, switch)).initialize() for name, switch in ways.items()}
        log = Path(folder, "log")
        commands = {
            "direct": SERVER,
            **{name: gateway_command(homes[name], switch) for name, switch in ways.items()},
            "FastMCP": [fastmcp_python(), "-c", FASTMCP_PROXY, *SERVER],
        }
        mode = "legacy" if options.style == "handshake" else "auto"
        calls = asyncio.run(call_times(commands, log, mode, options.calls))
        starts = asyncio.run(start_times(commands, log, mode, options.starts))
        for home in homes.values():
            report = pfc.verify_ledger(home.ledger_path, trust=home.trust())
            assert report.ok
            assert report.allowed == WARM_UP_CALLS + options.calls + options.starts
        sync = sync_seconds(Path(folder))

    print(f"{options.calls} calls, {options.style} style; one append and sync: {sync * 1e3:.2f} ms")
    print(f"{'':16} {'median ms':>10} {'p95 ms':>8} {'x direct':>9} {'start s':>8} {'added s':>8}")
    for name in commands:
        median, start = statistics.median(calls[name]), statistics.median(starts[name])
        p95 = statistics.quantiles(calls[name], n=20)[-1]
        ratio, added = (
            median / statistics.median(calls["direct"]),
            start - statistics.median(starts["direct"]),
        )
        print(f"{name:16} {median * 1e3:10.2f} {p95 * 1e3:8.2f} {ratio:9.2f} {start:8.2f} {added:8.2f}")


if __name__ == "__main__":
    main()
