"""The part of `telemetry` that imports OpenTelemetry: its providers, and the spans and metrics of a call.

Every attribute comes from a receipt or is the kind of an error, so no argument, result or message is exported. Of
what a caller sends, only the ids in its `traceparent` are taken.
"""

import functools
import logging
import os
import sys
import time
from collections import OrderedDict
from importlib.metadata import entry_points
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.context import Context, get_current
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from pfc.format.canonical import JsonObject
from pfc.format.commitments import PRIVATE_TARGET
from pfc.format.text import quoted
from pfc.format.times import SECOND
from pfc.gateway.calls import Admission

log = logging.getLogger("pfc")

Providers = tuple[trace.TracerProvider, metrics.MeterProvider]

_OPEN_CALLS_KEPT = 4096
_MCP_METHODS = ("resources/", "prompts/", "skills/")  # A grant names these as if they were tools.
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_OTLP_EXPORTERS = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}
_PACKAGES = {
    "otlp_proto_http": "pip install 'pfc[otel]'",
    "otlp_proto_grpc": "pip install opentelemetry-exporter-otlp-proto-grpc",
}


def providers(*, export: bool) -> Providers:
    """The program's own, if it has set any. Ours are never made global."""
    tracers, meters = trace.get_tracer_provider(), metrics.get_meter_provider()
    if export and not (isinstance(tracers, TracerProvider) or isinstance(meters, MeterProvider)):
        return _from_environment()
    return tracers, meters


@functools.cache
def _from_environment() -> Providers:
    resource = Resource.create({SERVICE_NAME: "pfc"}).merge(OTELResourceDetector().detect())
    tracers = TracerProvider(resource=resource)
    for exporter in _exporters("traces"):
        tracers.add_span_processor(BatchSpanProcessor(exporter))
    readers = [PeriodicExportingMetricReader(exporter) for exporter in _exporters("metrics")]
    return tracers, MeterProvider(readers, resource)


def _exporters(signal: str) -> list[Any]:
    def otlp_setting(name: str) -> str:
        general = os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")
        return (os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}") or general).strip()

    names = os.environ.get(f"OTEL_{signal.upper()}_EXPORTER") or ("otlp" if otlp_setting("ENDPOINT") else "")
    exporters = []
    for name in filter(None, map(str.strip, names.lower().split(","))):
        if name == "otlp":
            protocol = otlp_setting("PROTOCOL") or "http/protobuf"
            name = _OTLP_EXPORTERS.get(protocol, protocol)
        found = next(iter(entry_points(group=f"opentelemetry_{signal}_exporter", name=name)), None)
        if found is not None:  # Standard output belongs to MCP.
            exporters.append(found.load()(out=sys.stderr) if name == "console" else found.load()())
        elif name != "none":
            remedy = _PACKAGES.get(name, "choose otlp, console or none")
            log.warning("No %s are sent, since there is no exporter %s: %s", signal, quoted(name), remedy)
    return exporters


def _callers_trace(admission: Admission) -> Context | None:
    """A private call joins no trace, which would tie it to the caller's other work."""
    parent = admission.call.meta.get("traceparent")
    if not isinstance(parent, str) or admission.boundary.target == PRIVATE_TARGET:
        return None
    return TraceContextTextMapPropagator().extract({"traceparent": parent}, get_current())


def _conventional(target: str) -> dict[str, str]:
    """OpenTelemetry's own names for a call, by which a backend recognises it."""
    tool = target.partition(":")[2]
    if target == PRIVATE_TARGET:
        return {}
    if tool.startswith(_MCP_METHODS):
        return {"mcp.method.name": tool}
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}


class Recorder:
    def __init__(self, tracers: trace.TracerProvider, meters: metrics.MeterProvider) -> None:
        self._tracer, meter = tracers.get_tracer("pfc"), meters.get_meter("pfc")
        histogram = functools.partial(
            meter.create_histogram, unit="s", explicit_bucket_boundaries_advisory=_BUCKETS
        )
        self._decisions = meter.create_counter("pfc.decisions", description="Calls allowed or refused")
        self._refusals = meter.create_counter("pfc.refusals", description="Reasons given for refusals")
        self._errors = meter.create_counter("pfc.errors", description="Receipts that could not be recorded")
        self._decision_time = histogram("pfc.decision.duration", description="Checking and recording a call")
        self._call_time = histogram("pfc.call.duration", description="From a decision to its result")
        # The decision's span and end, until the call's result arrives.
        self._open: OrderedDict[str, tuple[trace.Span, int]] = OrderedDict()

    def recorded(self, outcome: Admission | JsonObject, started: int) -> None:
        if isinstance(outcome, Admission):
            self._decided(outcome, started)
        else:
            self._completed(outcome, started)

    def failed(self, error: Exception, started: int) -> None:
        """Only the error's kind, since its message could quote anything."""
        labels = {"error.type": type(error).__name__}
        self._errors.add(1, labels)
        span = self._tracer.start_span("pfc.error", start_time=started, attributes=labels)
        span.set_status(trace.StatusCode.ERROR)
        span.end()

    def _decided(self, admission: Admission, started: int) -> None:
        boundary, ended = admission.boundary, time.time_ns()
        status = {"pfc.status": admission.receipt["status"]}
        attributes = {
            **status,
            "pfc.receipt_id": boundary.id,
            "pfc.token_id": boundary.token_id,
            "pfc.root_id": boundary.root_id,
            "pfc.agent": boundary.agent,
            "pfc.target": boundary.target,
            "pfc.action": boundary.action,
            "pfc.codes": boundary.recorded_codes,
        }
        span = self._tracer.start_span(
            "pfc.decision", _callers_trace(admission), start_time=started, attributes=attributes
        )
        span.end(ended)
        # A refused caller chooses the target's name, and so could make time series without end.
        self._decisions.add(1, {**status, "pfc.target": boundary.target} if boundary.allowed else status)
        self._decision_time.record((ended - started) / SECOND, status)
        for code in boundary.recorded_codes:
            self._refusals.add(1, {"pfc.code": code})
        if admission.should_run:
            self._open[boundary.id] = span, ended
            if len(self._open) > _OPEN_CALLS_KEPT:
                self._open.popitem(last=False)

    def _completed(self, receipt: JsonObject, finished: int) -> None:
        decision, began = self._open.pop(receipt["boundaryReceiptId"], (None, finished))
        labels = {"pfc.target": receipt["observedRequest"]["target"], "pfc.outcome": receipt["outcome"]}
        span = self._tracer.start_span(
            "pfc.call",
            None if decision is None else trace.set_span_in_context(decision),
            start_time=began,
            attributes={
                **labels,
                **_conventional(labels["pfc.target"]),
                "pfc.receipt_id": receipt["boundaryReceiptId"],
            },
        )
        if receipt["outcome"] != "SUCCESS":
            span.set_status(trace.StatusCode.ERROR)
        span.end(finished)
        if decision is not None:
            self._call_time.record((finished - began) / SECOND, labels)
