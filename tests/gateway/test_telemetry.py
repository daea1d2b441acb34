import os
import subprocess
import sys
from dataclasses import replace

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from pfc.errors import LedgerError
from pfc.gateway import otel
from tests.ledger.support import READ, Files, grant_read, quiet_gateway


def test_spans_and_metrics_hold_only_what_receipts_hold(home, monkeypatch):
    exporter, reader, tracers = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    meters = MeterProvider([reader])
    tracers.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(otel.trace, "get_tracer_provider", lambda: tracers)
    monkeypatch.setattr(otel.metrics, "get_meter_provider", lambda: meters)
    token = grant_read(home)
    with quiet_gateway(home, Files()) as gateway:
        receipt_id = gateway.call(
            token, replace(READ, meta={"traceparent": f"00-{7:032}-{9:016}-01"})
        ).receipt_id
        gateway.admit(token, replace(READ, tool="made-up", meta={"traceparent": "nonsense"}))
        gateway.ledger.close()
        with pytest.raises(LedgerError):
            gateway.admit(token, READ)

    decision, call, refusal, error = exporter.get_finished_spans()
    assert decision.attributes["pfc.receipt_id"] == call.attributes["pfc.receipt_id"] == receipt_id
    assert (call.parent.span_id, call.attributes["pfc.outcome"]) == (decision.context.span_id, "SUCCESS")
    assert (dict(error.attributes), error.events) == ({"error.type": "LedgerError"}, ())
    recorded = home.ledger_path.read_text()
    assert (call.context.trace_id, decision.parent.span_id, refusal.parent) == (7, 9, None)
    conventional = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "read"}
    assert conventional.items() <= call.attributes.items()
    for span in (decision, call, refusal):
        for _, value in span.attributes.items() - conventional.items():
            assert all(f'"{text}"' in recorded for text in (value if isinstance(value, tuple) else [value]))

    [scope] = reader.get_metrics_data().resource_metrics[0].scope_metrics
    points = {metric.name: metric.data.data_points for metric in scope.metrics}
    assert [(point.attributes, point.value) for point in points["pfc.decisions"]] == [
        ({"pfc.status": "PRE_EFFECT", "pfc.target": "files:read"}, 1),
        ({"pfc.status": "BLOCKED"}, 1),
    ]
    codes = {point.attributes["pfc.code"] for point in points["pfc.refusals"]}
    assert codes == {"ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED"}
    assert points["pfc.errors"][0].value == points["pfc.call.duration"][0].count == 1


def test_a_fault_in_telemetry_loses_no_call(home, monkeypatch, caplog):
    monkeypatch.setattr(otel.Recorder, "recorded", lambda *_: 1 / 0)
    with quiet_gateway(home, Files()) as gateway:
        assert gateway.call(grant_read(home), READ).value == {"effect": 1}
    assert "Telemetry failed" in caplog.text


def test_switched_off_it_loads_nothing(home):
    script = "import sys, pfc; pfc.Home().gateway().close(); print(*sys.modules)"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    loaded = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert "pfc.gateway.telemetry" in loaded
    assert "opentelemetry" not in loaded
    assert "psycopg" not in loaded
