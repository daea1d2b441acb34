"""The size and time of one call's bundle on a long ledger, beside one pass over that ledger.

    python benchmarks/export.py [--entries 1000000]

The ledger is made by a real gateway, with a real witness. The baseline is the least that a proof costs
without an index: reading every line and hashing it into the Merkle tree.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median
from typing import TypeVar

import orjson

import pfc
from pfc.core.facts import GOVERNANCE
from pfc.core.models.trust import TrustedWitness
from pfc.evidence.export import export_bundle
from pfc.evidence.keeper import CheckpointKeeper
from pfc.evidence.signers import log_key
from pfc.evidence.verify import verify_bundle
from pfc.home import GATEWAY, ORCHESTRATOR
from pfc.tlog.merkle import RootBuilder, leaf_hash
from pfc.witness.server import WitnessServer
from pfc.witness.state import Witness

T = TypeVar("T")
SAMPLES = 10


class Files:
    name = "files"

    def execute(self, call: pfc.Call) -> str:
        return "contents"


def make_calls(home: pfc.Home, entries: int) -> list[str]:
    """Fill the ledger, and return the last call under each of a few grants spread along it."""
    samples = []
    with pfc.Ledger(home.ledger_path, sync=False) as ledger:
        gateway = pfc.ConnectorGateway(ledger, home.key(GATEWAY), [Files()])
        for _ in range(SAMPLES):
            root = pfc.issue_root(
                ledger,
                home.key(GOVERNANCE),
                agent=ORCHESTRATOR,
                tools=["files:read"],
                ttl=timedelta(hours=8),
                granted_by="human:owner",
            )
            token = pfc.issue_token(ledger, home.key(ORCHESTRATOR), root.receipt_id, delegatee=GATEWAY)
            for number in range(max(1, entries // SAMPLES // 2)):
                done = gateway.call(
                    token.token_id, pfc.Call("files", "read", arguments={"path": f"/srv/{number}"})
                )
            samples.append(done.receipt_id)
    return samples


def witness_once(home: pfc.Home) -> int:
    """Have one witness cosign the whole ledger, and return its size."""
    witness = Witness.create(home.path / "witness.db", "example.org/witness")
    witness.add_log(log_key(home.trust().origin, home.key(GATEWAY).public_key))
    with WitnessServer(witness).running() as server, home.ledger() as ledger:
        listed = (TrustedWitness(key=str(witness.key), url=server.url),)
        home.write_trust(home.trust().model_copy(update={"witnesses": listed, "quorum": 1}))
        return CheckpointKeeper(ledger, lambda: home.key(GATEWAY), home.trust()).checkpoint().size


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
    parser.add_argument("--entries", type=int, default=100_000)
    entries = parser.parse_args().entries
    with tempfile.TemporaryDirectory() as folder:
        home, file = pfc.Home(Path(folder, "home")).initialize(), Path(folder, "bundle.json")
        samples = make_calls(home, entries)
        print(f"{witness_once(home):,} entries, {home.ledger_path.stat().st_size / 1e6:,.0f} MB\n")
        print("| Step | Median ms | Worst ms |\n|---|---:|---:|")
        bundles = timed("Open the ledger and export", [partial(export, home, each) for each in samples])
        verdicts = timed("`verify_bundle`", [partial(verify_bundle, each, home.trust()) for each in bundles])
        timed(
            "`pfc export`",
            [partial(command, "export", each, "-o", file, "--home", home.path) for each in samples],
        )
        timed("`pfc verify BUNDLE`", [partial(command, "verify", file, "--trust", home.trust_path)] * SAMPLES)
        timed("Baseline: one pass for the root", [partial(root_by_reading, home.ledger_path)])
    if not all(verdict.valid for verdict in verdicts):
        sys.exit("A bundle did not verify.")
    print(f"\nBundles: {min(map(len, bundles)):,} to {max(map(len, bundles)):,} bytes")


if __name__ == "__main__":
    main()
