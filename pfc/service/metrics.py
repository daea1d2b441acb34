"""What /metrics shows. No caller and no server can add a series or put a word in one.

Every label is the name of an upstream in pfc.toml, or one of a few fixed words. A tool's name is neither.
"""

import time
from collections.abc import Callable, Iterator, Mapping

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pfc.format.canonical import JsonObject
from pfc.format.times import SECOND
from pfc.gateway.calls import Admission
from pfc.gateway.telemetry import Observer
from pfc.mcp.http.sessions import Sessions

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    """A gate's observer. `also` is the one that the gate had, and `upstreams` gives those that are served now."""

    def __init__(self, upstreams: Callable[[], Mapping[str, Sessions]], also: Observer | None) -> None:
        self._upstreams, self._also = upstreams, also
        self.names: frozenset[str] = frozenset()  # Replaced whole, since the ledger's thread reads it.
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, registry=registry)

        def histogram(name: str, meaning: str) -> Histogram:
            return Histogram(name, meaning, ["upstream"], buckets=_BUCKETS, registry=registry)

        self._decisions = counter("pfc_decisions", "Calls allowed or refused.", "upstream", "decision")
        self._refusals = counter("pfc_refusals", "Reasons given for refusals.", "upstream", "code")
        self._results = counter("pfc_results", "Outcomes of allowed calls.", "upstream", "outcome")
        self._errors = counter("pfc_recording_errors", "Tries at writing a receipt that failed.")
        self._responses = counter("pfc_http_responses", "Responses at /mcp/NAME.", "upstream", "status")
        self._decision_time = histogram("pfc_decision_seconds", "Checking a call and writing its receipt.")
        self._request_time = histogram("pfc_request_seconds", "From a POST to the end of its response.")
        self.ready = Gauge("pfc_ready", "1 if /readyz passes.", registry=registry)
        self.reload_failed = Gauge("pfc_reload_failed", "1 if the last reload failed.", registry=registry)

    def collect(self) -> Iterator[Metric]:
        sessions = GaugeMetricFamily("pfc_sessions", "Open sessions.", labels=["upstream"])
        failures = CounterMetricFamily(
            "pfc_upstream_failures",
            "Times a server did not start, ended or gave no answer.",
            labels=["upstream"],
        )
        for name, held in self._upstreams().items():
            sessions.add_metric([name], held.count)
            failures.add_metric([name], held.failures)
        yield from (sessions, failures)

    def recorded(self, outcome: Admission | JsonObject, started: int) -> None:
        if isinstance(outcome, Admission):
            upstream = self._upstream_of(outcome.boundary.target)
            self._decisions.labels(upstream, "allowed" if outcome.allowed else "refused").inc()
            self._decision_time.labels(upstream).observe((time.time_ns() - started) / SECOND)
            for code in outcome.boundary.recorded_codes:
                self._refusals.labels(upstream, code).inc()
        else:
            upstream = self._upstream_of(outcome["observedRequest"]["target"])
            self._results.labels(upstream, outcome["outcome"]).inc()
        if self._also:
            self._also.recorded(outcome, started)

    def failed(self, error: Exception, started: int) -> None:
        self._errors.inc()
        if self._also:
            self._also.failed(error, started)

    async def measure(self, upstream: str, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._responses.labels(upstream, message["status"]).inc()
            await send(message)

        started = time.perf_counter()
        await app(scope, receive, counting)
        if scope["method"] == "POST":
            self._request_time.labels(upstream).observe(time.perf_counter() - started)

    def _upstream_of(self, target: str) -> str:
        """Empty where the receipt does not say, as under a private policy."""
        name = target.partition(":")[0]
        return name if name in self.names else ""
