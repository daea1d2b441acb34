"""OpenTelemetry spans and metrics for decisions. They hold only what a receipt holds.

Nothing of OpenTelemetry is loaded until the standard variables ask for an export, or the program uses its SDK.
"""

import functools
import logging
import os
import sys
import time
from collections.abc import Callable
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from pfc.format.canonical import JsonObject
from pfc.gateway.calls import Admission

log = logging.getLogger("pfc")

_SWITCHES = (
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
    "OTEL_TRACES_EXPORTER",
    "OTEL_METRICS_EXPORTER",
)


class Observer(Protocol):
    """`started` is in nanoseconds since the epoch."""

    def recorded(self, outcome: Admission | JsonObject, started: int) -> None: ...

    def failed(self, error: Exception, started: int) -> None: ...


class Observed(Protocol):
    telemetry: Observer | None


P = ParamSpec("P")
G = TypeVar("G", bound=Observed)
R = TypeVar("R", Admission, JsonObject)


def recorder() -> Observer | None:
    """None if telemetry is off. A set-up that cannot work is logged, and never stops a gateway."""
    wanted = any(os.environ.get(name, "none").strip() not in ("", "none") for name in _SWITCHES)
    in_use = "opentelemetry.sdk.trace" in sys.modules or "opentelemetry.sdk.metrics" in sys.modules
    if not (wanted or in_use) or os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return None
    try:
        from pfc.gateway import otel

        return otel.Recorder(*otel.providers(export=wanted))
    except ImportError:
        log.warning("OTEL_* variables ask for telemetry, which needs an extra: pip install 'pfc[otel]'")
    except Exception as error:
        log.warning("Telemetry is off, since its OTEL_* settings are wrong (%s).", type(error).__name__)
    return None


def observed(method: Callable[Concatenate[G, P], R]) -> Callable[Concatenate[G, P], R]:
    """Report the decision, or the result receipt, that a gate's method returns."""

    @functools.wraps(method)
    def run(gate: G, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if gate.telemetry is None:
            return method(gate, *args, **kwargs)
        started = time.time_ns()
        try:
            outcome = method(gate, *args, **kwargs)
        except Exception as error:
            _safely(gate.telemetry.failed, error, started)
            raise
        _safely(gate.telemetry.recorded, outcome, started)
        return outcome

    return run


def _safely(report: Callable[..., None], subject: object, started: int) -> None:
    """The receipt is already on the ledger, so a fault in a span processor must not lose the call."""
    try:
        report(subject, started)
    except Exception as error:
        log.warning("Telemetry failed (%s).", type(error).__name__)
