"""How long checks and issuance take, with every entry synced to disk."""

import statistics
from datetime import timedelta
from time import perf_counter
from typing import NamedTuple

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


def measure(home: Home) -> list[Latency]:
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
