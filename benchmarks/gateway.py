"""What a call costs, how calls share syncs, and whether a long ledger slows a start or fills memory.

python benchmarks/gateway.py [--calls 1000000] [--only cost|throughput|opening|memory] [--postgres URL]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path

from _ledgers import cached, copy_as_home
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from platformdirs import user_cache_path

import pfc
from pfc.gateway import decisions
from pfc.gateway.request import recorded_form
from pfc.ledger.payloads import PayloadFile
from pfc.ledger.transaction import read_unsigned

CALL = pfc.Call("files", "read", arguments={"path": "/srv/docs/report.md"})
IN_FLIGHT = 32


class Files:
    """Does nothing, so that all the time is pfc's."""

    name = "files"

    def execute(self, _call: pfc.Call) -> object:
        return {"content": [{"type": "text", "text": "The quarterly report."}]}


def grant(home: pfc.Home) -> str:
    with home.ledger() as ledger:
        root = pfc.issue_root(
            ledger,
            home.key("governance-layer"),
            agent="orchestrator",
            tools=["files:read"],
            ttl=timedelta(hours=8),
            granted_by="human:owner",
        )
        return pfc.issue_token(
            ledger, home.key("orchestrator"), root.receipt_id, delegatee="gateway"
        ).token_id


@contextmanager
def gateway_on(home: pfc.Home, *, sync: bool, payloads: bool = True) -> Iterator[pfc.ConnectorGateway]:
    kept = PayloadFile(home.payloads_path) if payloads else None
    with pfc.Ledger(home.ledger_path, sync=sync) as ledger:
        yield pfc.ConnectorGateway(ledger, home.key("gateway"), [Files()], payloads=kept)


def cpu_each(work: Callable[[], object], times: int) -> float:
    started = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - started) / times


def live_check(gateway: pfc.ConnectorGateway, token_id: str, times: int) -> float:
    """Every rule, on receipts whose nonce and id have not been looked up before."""
    with gateway.ledger.transaction() as view:
        key = decisions.registered(view.state, gateway.current_key())
        token = view.state.artifacts.get(token_id).artifact
        request = recorded_form(token_id, token, CALL, b"secret", None)
        body, now = decisions.allowing(view, request, key)
        boundary = read_unsigned(body, key.public)
        names = (f"{time.time_ns()}-{number}" for number in range(times))
        fresh = [boundary._replace(id=name, nonce=name) for name in names]
        assert not view.judge(fresh[0], now, request.parts).failures
        return cpu_each(lambda: view.judge(fresh.pop(), now, request.parts), times)


def cost(folder: Path) -> None:
    key, message = Ed25519PrivateKey.generate(), bytes(1100)
    public, signature = key.public_key(), key.sign(message)
    homes = [pfc.Home(folder / name).initialize() for name in ("kept", "bare")]
    tokens = [grant(home) for home in homes]
    with gateway_on(homes[0], sync=False) as kept, gateway_on(homes[1], sync=False, payloads=False) as bare:
        # 512 calls take in one save of the index. The rounds alternate, so that noise hits all alike.
        measures = {
            "Baseline: one verification": lambda: cpu_each(lambda: public.verify(signature, message), 512),
            "Live check (target: under 1)": lambda: live_check(kept, tokens[0], 128),
            "Whole call, no sync (target: 4)": lambda: cpu_each(lambda: kept.call(tokens[0], CALL), 512),
            "The same, keeping no payloads": lambda: cpu_each(lambda: bare.call(tokens[1], CALL), 512),
        }
        rounds = [[measure() for measure in measures.values()] for _ in range(7)]
    times = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print("CPU time")
    for name, seconds in zip(measures, times, strict=True):
        print(f"  {name:<36}{seconds * 1e6:8.0f} µs{seconds / times[0]:8.2f} verifications")


def calls_a_second(gateway: pfc.ConnectorGateway, token: str, threads: int, calls: int = 1024) -> float:
    def work(_thread: int) -> None:
        for _ in range(calls // threads):
            gateway.call(token, CALL)

    with ThreadPoolExecutor(threads) as pool:
        started = time.perf_counter()
        list(pool.map(work, range(threads)))
        return calls / (time.perf_counter() - started)


def rate(home: pfc.Home, token: str, threads: int, *, sync: bool) -> float:
    with gateway_on(home, sync=sync) as gateway:
        return calls_a_second(gateway, token, threads)


def throughput(folder: Path) -> None:
    home = pfc.Home(folder / "throughput").initialize()
    token = grant(home)
    setups = [(1, True), (IN_FLIGHT, True), (1, False), (IN_FLIGHT, False)]
    rounds = [[rate(home, token, threads, sync=sync) for threads, sync in setups] for _ in range(3)]
    rates = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print("Calls a second")
    for (threads, sync), figure in zip(setups, rates, strict=True):
        print(f"  {f'{threads} in flight, syncing ' + ('on' if sync else 'off'):<36}{figure:8,.0f}")
    print(
        f"  {IN_FLIGHT} in flight is {rates[1] / rates[0]:.1f} times one at a time (target: 3), "
        f"and {rates[1] / rates[3]:.0%} of the same with syncing off (or target: 80%)"
    )


def on_postgres(folder: Path, url: str) -> None:
    home = pfc.Home(folder / "shared", ledger=url).initialize()
    token = grant(home)
    print("Calls a second on PostgreSQL")
    for threads in (1, IN_FLIGHT):
        with home.gateway([Files()]) as gateway:
            print(f"  {f'{threads} in flight':<36}{calls_a_second(gateway, token, threads):8,.0f}")


def opening_times(home: pfc.Home) -> list[float]:
    token = grant(home)

    def call() -> str:
        with home.gateway([Files()]) as gateway:
            return gateway.call(token, CALL).receipt_id

    def command(*arguments: str) -> None:
        line = [sys.executable, "-m", "pfc", *arguments, "--home", home.path]
        subprocess.run(line, check=True, capture_output=True)

    marks = [time.perf_counter()]
    receipt = call()
    for arguments in (("explain", receipt), ("revoke", token)):
        marks.append(time.perf_counter())
        command(*arguments)
    return [later - earlier for earlier, later in pairwise([*marks, time.perf_counter()])]


def opening(folder: Path, calls: int) -> None:
    empty, long = pfc.Home(folder / "empty").initialize(), copy_as_home(cached(calls), folder / "long")
    started = time.perf_counter()
    grant(long)
    print(f"Opening a ledger of {calls:,} calls (target: twice an empty one's time)")
    print(f"  {'Building its index, once':<36}{time.perf_counter() - started:8.1f} s")
    rounds = [opening_times(empty) + opening_times(long) for _ in range(5)]
    times = [statistics.median(column) * 1000 for column in zip(*rounds, strict=True)]
    names = ("Open, call and close", "pfc explain", "pfc revoke")
    for name, baseline, figure in zip(names, times[:3], times[3:], strict=True):
        print(f"  {name:<36}{figure:8.1f} ms, against {baseline:.1f} ms: {figure / baseline:.2f} times")


def peaks_of_memory(path: Path, steps: list[int]) -> list[float]:
    home = pfc.Home(path).initialize()
    token, peaks = grant(home), []
    with gateway_on(home, sync=False) as gateway:
        for done, goal in pairwise([0, *steps]):
            cpu_each(lambda: gateway.call(token, CALL), goal - done)
            peaks.append(peak_megabytes())
    return peaks


def peak_megabytes() -> float:
    """From /proc, since getrusage would count the parent's peak too."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def memory(folder: Path, calls: int) -> None:
    steps = [calls * quarter // 4 for quarter in (1, 2, 3, 4)]
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        peaks = fresh.submit(peaks_of_memory, folder / "memory", steps).result()
    print("A running gateway's peak memory (target: flat)")
    for step, peak in zip(steps, peaks, strict=True):
        print(f"  {f'After {step:,} calls':<36}{peak:8.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000, help="the long ledger's, and the memory run's")
    parser.add_argument("--only", choices=["cost", "throughput", "opening", "memory"])
    parser.add_argument("--postgres", metavar="URL", help="measure only this, on an empty database")
    options = parser.parse_args()
    # Not in /tmp, which is often in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=user_cache_path("pfc-benchmarks", ensure_exists=True)) as name:
        folder = Path(name)
        if options.postgres:
            return on_postgres(folder, options.postgres)
        parts = {
            "cost": lambda: cost(folder),
            "throughput": lambda: throughput(folder),
            "opening": lambda: opening(folder, options.calls),
            "memory": lambda: memory(folder, options.calls),
        }
        for part in [options.only] if options.only else parts:
            parts[part]()


if __name__ == "__main__":
    main()
