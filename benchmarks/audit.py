"""The time and memory of `pfc verify`, beside `cryptography` verifying as many signatures on the same cores.

    python benchmarks/audit.py [--calls N]... [--jobs N] [--payloads] [--state] [--html]

Give `--calls` twice, such as 100000 and 1000000, to see whether time grows linearly. The audit is the whole
command, start-up included. The baseline is only its loop, over signatures from the same ledger, already
parsed. Half of it runs before the audit and half after, so that a change in the machine's load hits both.
Memory is the largest sum of the resident sizes of the command and its workers.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import cycle, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import _ledgers
import orjson
import psutil
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from pfc.audit.workers import available_cores
from pfc.format.canonical import canonical, without
from pfc.home import GATEWAY
from tests.conformance.builder import fixed_key


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int = 0


def verify_signatures(ledger: Path, count: int) -> Cost:
    with ledger.open("rb") as file:
        payloads = [orjson.loads(line)["payload"] for line in islice(file, 2000)]
    samples = [
        (bytes.fromhex(payload["signature"]), canonical(without(payload, "signature")))
        for payload in payloads
        if "executingAgent" in payload
    ]
    key = Ed25519PublicKey.from_public_bytes(fixed_key(GATEWAY).public_key)
    start, cpu = time.perf_counter(), time.process_time()
    for signature, message in islice(cycle(samples), count):
        key.verify(signature, message)
    return Cost(time.perf_counter() - start, time.process_time() - cpu)


def baseline(ledger: Path, signatures: int, jobs: int) -> Cost:
    with ProcessPoolExecutor(jobs) as pool:
        costs = list(pool.map(verify_signatures, [ledger] * jobs, [signatures // jobs] * jobs))
    return Cost(sum(cost.seconds for cost in costs) / jobs, sum(cost.cpu_seconds for cost in costs))


def audit(arguments: list[object], entries: int) -> Cost:
    command = [sys.executable, "-m", "pfc", "verify", "--json", *map(str, arguments)]
    start, cpu, peak, output = time.perf_counter(), children_cpu(), 0, None
    with psutil.Popen(command, stdout=subprocess.PIPE) as process:
        while output is None:
            with suppress(psutil.Error):  # One of them has just ended.
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(subprocess.TimeoutExpired):
                output, _ = process.communicate(timeout=0.25)
    report = json.loads(output)
    if not report["ok"] or report["entries"] != entries:
        sys.exit(f"The audit did not pass all {entries:,} entries: {report}")
    return Cost(time.perf_counter() - start, children_cpu() - cpu, peak)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(calls: int, options: argparse.Namespace) -> float:
    """Prints a table, and returns the audit's seconds a call."""
    folder = _ledgers.cached(calls)
    ledger = folder / "ledger.jsonl"
    with ledger.open("rb") as file:
        signatures = sum(1 for _ in file)  # One in each entry.
    arguments: list[object] = [ledger, "--trust", folder / "trust.json", "--jobs", options.jobs]
    arguments += ["--payloads", folder / "payloads.jsonl"] if options.payloads else []
    before = baseline(ledger, signatures // 2, options.jobs)
    with tempfile.TemporaryDirectory() as scratch:
        if options.state:
            arguments += ["--state", Path(scratch, "audit.state")]
        runs = {"`pfc verify`": audit(arguments, signatures)}
        if options.html:
            page = Path(scratch, "report.html")
            cost = audit([*arguments, "--html", page], signatures)
            runs[f"The same, with a page of {page.stat().st_size / 1000:,.0f} KB"] = cost
        if options.state:
            runs["The same again, from its state"] = audit(arguments, signatures)
    after = baseline(ledger, signatures // 2, options.jobs)
    floor = Cost(before.seconds + after.seconds, before.cpu_seconds + after.cpu_seconds)
    print(f"\n{calls:,} calls, {signatures:,} signatures, {ledger.stat().st_size / 1e6:,.0f} MB\n")
    print("| Run | Seconds | µs a call | Over baseline | CPU seconds | Over baseline | Peak MB |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    for name, cost in {"Baseline: `cryptography`": floor, **runs}.items():
        peak = f"{cost.peak_bytes / 1e6:,.0f}" if cost.peak_bytes else ""
        print(
            f"| {name} | {cost.seconds:,.1f} | {cost.seconds / calls * 1e6:,.0f} "
            f"| {cost.seconds / floor.seconds:.2f} | {cost.cpu_seconds:,.1f} "
            f"| {cost.cpu_seconds / floor.cpu_seconds:.2f} | {peak} |"
        )
    print("| Target for `pfc verify` | | | at most 1.50 | | | under 500 |")
    return runs["`pfc verify`"].seconds / calls


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--calls", type=int, action="append")
    parser.add_argument("--jobs", type=int, default=available_cores())
    parser.add_argument("--payloads", action="store_true", help="also check every payload and result")
    second_run = parser.add_mutually_exclusive_group()
    second_run.add_argument("--state", action="store_true", help="also save a state, and resume from it")
    second_run.add_argument("--html", action="store_true", help="also write the report as a page")
    options = parser.parse_args()
    print(f"{options.jobs} jobs on {available_cores()} cores")
    each = {calls: measure(calls, options) for calls in sorted(options.calls or [100_000])}
    for fewer, more in pairwise(each):
        print(
            f"\nFrom {fewer:,} to {more:,} calls, the time a call changes by a factor of "
            f"{each[more] / each[fewer]:.2f} (target: 1, which is linear growth)"
        )


if __name__ == "__main__":
    main()
