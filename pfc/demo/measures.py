"""What the demo measures: how long checks and issuance take, and whether an audit gives each failure code.

`faulty_ledgers.json` holds one ledger of the conformance suite for each code of the protocol. `make generate`
writes it. It names no rule: the rule in the demo's table is the one that the audit reports.
"""

import json
import statistics
from datetime import timedelta
from importlib import resources
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from pfc.audit.files import verify_ledger
from pfc.demo.forgery import jsonl
from pfc.format.keys import GOVERNANCE
from pfc.gateway.calls import Call
from pfc.grants.issuing import issue_root, issue_token
from pfc.home import GATEWAY, ORCHESTRATOR, Home

SAMPLES = 1000


class Latency(NamedTuple):
    what: str
    samples: int
    p50_ms: float
    p95_ms: float


class _NoDelay:
    name = "clock"
    reached_at = 0.0

    def execute(self, call: Call) -> object:
        self.reached_at = perf_counter()
        return {}


def measure_latency(home: Home) -> list[Latency]:
    """Every entry is synced to disk."""
    issuing, checking, calling = [], [], []
    adapter, orchestrator = _NoDelay(), home.key(ORCHESTRATOR)
    with home.gateway([adapter]) as gateway:
        root = issue_root(
            gateway.ledger,
            home.key(GOVERNANCE),
            agent=ORCHESTRATOR,
            tools=["clock:tick"],
            ttl=timedelta(hours=1),
            granted_by="human:demo",
            max_tokens=SAMPLES,
        )
        for _ in range(SAMPLES):
            start = perf_counter()
            token = issue_token(gateway.ledger, orchestrator, root.receipt_id, delegatee=GATEWAY)
            issuing.append(perf_counter() - start)
        for number in range(SAMPLES):
            start = perf_counter()
            gateway.call(token.token_id, Call("clock", "tick", arguments={"number": number}))
            calling.append(perf_counter() - start)
            checking.append(adapter.reached_at - start)
    return [
        _summary("Check: from the call until the adapter starts", checking),
        _summary("Whole call: the check and the signed result", calling),
        _summary("Issuance of a token", issuing),
    ]


def _summary(what: str, seconds: list[float]) -> Latency:
    percentiles = statistics.quantiles(seconds, n=100)
    return Latency(what, len(seconds), percentiles[49] * 1000, percentiles[94] * 1000)


class Coverage(NamedTuple):
    """`rule` is None if the case's audit did not give the code."""

    code: str
    case: str
    description: str
    rule: str | None


def cover_codes(scratch: Path) -> list[Coverage]:
    """The cases have many lines in common, so each gives its files as positions in one list of lines."""
    faulty = json.loads(resources.files("pfc.demo").joinpath("faulty_ledgers.json").read_bytes())
    rows = []
    for code, case in faulty["cases"].items():
        (folder := scratch / code).mkdir(parents=True)
        for name, positions in case["files"].items():
            (folder / name).write_bytes(jsonl(faulty["lines"][position] for position in positions))
        report = verify_ledger(
            folder / "ledger.jsonl",
            payloads=folder / "payloads.jsonl" if "payloads.jsonl" in case["files"] else None,
            known_versions=case["knownVersions"],
        )
        rule = next((found.rule for found in report.violations if found.code == code), None)
        rows.append(Coverage(code, case["name"], case["description"], rule))
    return rows
