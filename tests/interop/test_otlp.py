"""`pfc gateway` exports by the standard variables alone."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.ledger.support import ask_the_time, audited


@pytest.fixture
def token(grant):
    return grant("time:get_current_time")


@pytest.fixture
def received(monkeypatch):
    bodies = {}

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            # Protocol buffers merge when they are joined.
            bodies[self.path] = bodies.get(self.path, b"") + self.rfile.read(
                int(self.headers["Content-Length"])
            )
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield bodies
        server.shutdown()


def test_spans_and_metrics_reach_a_collector(token, received, cli_process, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "clock-gateway")
    ask_the_time(cli_process, token)
    traces = ExportTraceServiceRequest.FromString(received["/v1/traces"]).resource_spans
    names = [span.name for group in traces for scope in group.scope_spans for span in scope.spans]
    assert names == ["pfc.decision", "pfc.call"]
    [group] = ExportMetricsServiceRequest.FromString(received["/v1/metrics"]).resource_metrics
    assert "pfc.decisions" in [metric.name for scope in group.scope_metrics for metric in scope.metrics]
    for body in received.values():
        assert b"clock-gateway" in body
        assert b"Tokyo" not in body


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("OTEL_SDK_DISABLED", "true", ""),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "pip install opentelemetry-exporter-otlp-proto-grpc"),
        ("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "many", "Telemetry is off"),
    ],
)
def test_calls_go_on_without_an_export(
    home, token, received, cli_process, monkeypatch, variable, value, said
):
    monkeypatch.setenv(variable, value)
    assert said in ask_the_time(cli_process, token).err
    assert (received, audited(home)["calls"]["allowed"]) == ({}, 1)


def test_the_console_exporter_leaves_standard_output_to_mcp(token, cli_process, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "console")
    ran = ask_the_time(cli_process, token)
    assert '"pfc.decision"' in ran.err
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in ran.out.splitlines())
