"""The time and memory of `pfc verify` and of rebuilding the index, in pure Python and with the accelerator.

    python benchmarks/audit.py [--calls N]... [--row NAME]... [--way NAME]... [--jobs N] [--ledgers FOLDER]

The baseline is `cryptography` verifying as many signatures on the same cores. It is only that loop, over signatures
from the same ledger, already parsed. A sample of it runs just before and just after each row, so that a change in the
machine's load hits both, and is scaled to the whole ledger. A row is a whole command, start-up included.
Memory is the largest sum of the resident sizes of the command and its workers.

Give `--calls` twice, such as 100000 and 1000000, to see whether time grows linearly.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from itertools import cycle, islice, pairwise, product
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

_SAMPLED_SIGNATURES = 20_000
_REBUILD = """
import json, sys, pfc
with pfc.Ledger(sys.argv[1]) as ledger, ledger.transaction() as view:
    print(json.dumps({"ok": True, "entries": view.state.tip.size}))
"""


class Row(NamedTuple):
    label: str
    ledger: str
    # The most that it should take over the baseline, each way.
    targets: tuple[float, float] | None = None


WAYS = ("python", "native")
ROWS = {
    "plain": Row("Audit", "plain", (1.5, 0.9)),
    "gateway": Row("Audit of a real gateway's ledger", "gateway", (1.5, 0.9)),
    "terms": Row("Audit with `--payloads`, terms and approvals", "terms", (2.0, 1.2)),
    "index": Row("Rebuilding the index", "plain", (3, 2)),
    "payloads": Row("Audit with `--payloads`", "plain"),
    "html": Row("Audit with `--html`", "plain"),
    "state": Row("Audit with `--state`", "plain"),
}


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
    """What half of that many signatures take."""
    each = min(signatures // 2, _SAMPLED_SIGNATURES) // jobs
    with ProcessPoolExecutor(jobs) as pool:
        costs = list(pool.map(verify_signatures, [ledger] * jobs, [each] * jobs))
    scale = signatures / 2 / (each * jobs)
    return Cost(
        sum(cost.seconds for cost in costs) / jobs * scale, sum(cost.cpu_seconds for cost in costs) * scale
    )


def cost_of(arguments: list[object], way: str, entries: int) -> Cost:
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"PFC_NATIVE": "1" if way == "native" else "0"}
    start, cpu, peak, output = time.perf_counter(), children_cpu(), 0, None
    with psutil.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        while output is None:
            with suppress(psutil.Error):  # One of them has just ended.
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(subprocess.TimeoutExpired):
                output, _ = process.communicate(timeout=0.25)
    report = json.loads(output)
    if not report["ok"] or report["entries"] != entries:
        sys.exit(f"It did not pass all {entries:,} entries: {report}")
    return Cost(time.perf_counter() - start, children_cpu() - cpu, peak)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def commands(name: str, folder: Path, scratch: Path, jobs: int) -> dict[str, list[object]]:
    """Python's arguments for a row, by label."""
    label, ledger = ROWS[name].label, folder / "ledger.jsonl"
    audit = ["-m", "pfc", "verify", "--json", ledger, "--trust", folder / "trust.json", "--jobs", jobs]
    match name:
        case "index":
            (scratch / ledger.name).hardlink_to(ledger)
            return {label: ["-c", _REBUILD, scratch / ledger.name]}
        case "terms" | "payloads":
            audit += ["--payloads", folder / "payloads.jsonl"]
        case "html":
            audit += ["--html", scratch / "report.html"]
        case "state":
            audit += ["--state", scratch / "audit.state"]
            return {label: audit, "The same again, from its state": audit}
    return {label: audit}


def measure(name: str, way: str, calls: int, options: argparse.Namespace) -> float:
    """Prints a row, and returns its seconds a call."""
    row, jobs = ROWS[name], options.jobs
    folder = _ledgers.cached(calls, row.ledger, options.ledgers)
    ledger = folder / "ledger.jsonl"
    with ledger.open("rb") as file:
        signatures = sum(1 for _ in file)  # One in each entry.
    before = baseline(ledger, signatures, jobs)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        runs = commands(name, folder, Path(scratch), jobs)
        costs = {label: cost_of(arguments, way, signatures) for label, arguments in runs.items()}
    after = baseline(ledger, signatures, jobs)
    floor = Cost(before.seconds + after.seconds, before.cpu_seconds + after.cpu_seconds)
    for label, cost in costs.items():
        print(
            f"| {label} | {way} | {calls:,} | {signatures:,} | {floor.seconds:,.1f} | {cost.seconds:,.1f} "
            f"| {cost.seconds / floor.seconds:.2f} | {row.targets[WAYS.index(way)] if row.targets else ''} "
            f"| {cost.cpu_seconds / floor.cpu_seconds:.2f} | {cost.peak_bytes / 1e6:,.0f} |",
            flush=True,
        )
    return costs[row.label].seconds / calls


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--calls", type=int, action="append", help="default: 100000")
    parser.add_argument("--row", choices=ROWS, action="append", help="default: those that have a target")
    parser.add_argument("--way", choices=WAYS, action="append", help="default: each that is installed")
    parser.add_argument("--jobs", type=int, default=available_cores())
    parser.add_argument("--ledgers", type=Path, help="the folder that keeps the generated ledgers")
    parser.add_argument("--generate", action="store_true", help="only generate the ledgers")
    options = parser.parse_args()
    sizes = sorted(options.calls or [100_000])
    names = options.row or [name for name, row in ROWS.items() if row.targets]
    installed = WAYS if find_spec("pfc_native") else WAYS[:1]
    if not set(ways := options.way or installed) <= set(installed):
        parser.error("the accelerator is not installed")
    for name, calls in product(names, sizes):
        _ledgers.cached(calls, ROWS[name].ledger, options.ledgers)
    if options.generate:
        return
    print(f"{options.jobs} jobs on {available_cores()} cores. Memory should stay under 500 MB.\n")
    print(
        "| Work | Way | Calls | Signatures | Baseline, s | Seconds | Over baseline | Target | In CPU time | Peak MB |"
    )
    print("|---|---|" + "---:|" * 8)
    each = {run: measure(*run, options) for run in product(names, ways, sizes)}
    for name, way, (fewer, more) in product(names, ways, pairwise(sizes)):
        print(
            f"\n{ROWS[name].label}, {way}: from {fewer:,} to {more:,} calls, the time a call changes by a factor "
            f"of {each[name, way, more] / each[name, way, fewer]:.2f} (target: 1, which is linear growth)"
        )


if __name__ == "__main__":
    main()
