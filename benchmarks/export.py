"""The size and time of one call's bundle on a long ledger, beside one pass over that ledger.

    python benchmarks/export.py [--calls 513000]      that many calls make a million entries

A real witness cosigns the ledger, and the index is built before anything is timed. The baseline is
the least that a proof costs without an index: reading every line and hashing it into the Merkle tree.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import TypeVar

import orjson
from _ledgers import cached, copy_as_home

import pfc
from pfc.evidence.export import export_bundle
from pfc.evidence.keeper import CheckpointKeeper
from pfc.evidence.witness.server import WitnessServer
from pfc.evidence.witness.state import Witness
from pfc.format.receipts import Boundary
from pfc.format.trust import TrustedWitness
from pfc.home import GATEWAY
from pfc.tlog.merkle import RootBuilder, leaf_hash
from pfc.verify.bundle import verify_bundle
from pfc.verify.rules.checkpoints import log_key

T = TypeVar("T")
SAMPLES = 10


def some_calls(home: pfc.Home, size: int) -> list[str]:
    """Allowed calls, spread along the ledger. The last is under the one grant that is not revoked."""
    samples = []
    with home.ledger() as ledger, ledger.transaction() as view:
        for number in range(1, SAMPLES + 1):
            facts = (view.state.entries.load(at).fact for at in range(size * number // SAMPLES - 1, 0, -1))
            samples.append(next(fact.id for fact in facts if isinstance(fact, Boundary) and fact.allowed))
    return samples


def witness_once(home: pfc.Home) -> int:
    """Have one witness cosign the whole ledger, and return its size."""
    witness = Witness.create(home.path / "witness.db", "example.org/witness")
    witness.add_log(log_key(home.trust().origin, home.key(GATEWAY).public_key))
    with WitnessServer(witness).running() as server, home.ledger() as ledger:
        listed = (TrustedWitness(key=str(witness.key), url=server.url),)
        home.write_trust(home.trust().model_copy(update={"witnesses": listed, "quorum": 1}))
        return home.checkpoint(ledger).size


def export(home: pfc.Home, receipt_id: str) -> bytes:
    with home.ledger() as ledger:
        return export_bundle(CheckpointKeeper(ledger, lambda: home.key(GATEWAY), home.trust()), receipt_id)


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "pfc", *map(str, arguments)], check=True, capture_output=True)


def root_by_reading(path: Path) -> bytes:
    tree = RootBuilder()
    with path.open("rb") as file:
        for line in file:
            tree.append(leaf_hash(bytes.fromhex(orjson.loads(line)["entryHash"])))
    return tree.root()


def timed(label: str, runs: list[Callable[[], T]]) -> list[T]:
    values, times = [], []
    for run in runs:
        start = time.perf_counter()
        values.append(run())
        times.append((time.perf_counter() - start) * 1000)
    print(f"| {label} | {median(times):,.1f} | {max(times):,.1f} |")
    return values


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--calls", type=int, default=20_000)
    calls = parser.parse_args().calls
    with tempfile.TemporaryDirectory() as folder:
        home, file = copy_as_home(cached(calls), Path(folder, "home")), Path(folder, "bundle.json")
        size = witness_once(home)
        samples = some_calls(home, size)
        print(f"{size:,} entries, {home.ledger_path.stat().st_size / 1e6:,.0f} MB\n")
        print("| Step | Median ms | Worst ms |\n|---|---:|---:|")
        bundles = timed("Open the ledger and export", [partial(export, home, each) for each in samples])
        verdicts = timed("`verify_bundle`", [partial(verify_bundle, each, home.trust()) for each in bundles])
        timed(
            "`pfc export`",
            [partial(command, "export", each, "-o", file, "--home", home.path) for each in samples],
        )
        timed("`pfc verify BUNDLE`", [partial(command, "verify", file, "--trust", home.trust_path)] * SAMPLES)
        timed("Baseline: one pass for the root", [partial(root_by_reading, home.ledger_path)])
    if not all(verdict.authorized_at_execution for verdict in verdicts):
        sys.exit("A bundle did not verify.")
    plain, largest = len(bundles[-1]), max(map(len, bundles))
    print(f"\nThe bundle of a plain call: {plain:,} bytes. The largest, with a revocation: {largest:,} bytes")


if __name__ == "__main__":
    main()
