"""`admit` and `complete`, as a hook or a framework uses them."""

import time
from dataclasses import replace
from itertools import count

import pytest

import pfc
from tests.gateway.support import READ, outcomes


def test_only_a_call_that_was_to_run_is_completed_and_only_once(home, gateway, token):
    once = replace(READ, idempotency_key="once")
    first = gateway.admit(token, once)
    gateway.complete(first, True, "done")
    retry, refusal = gateway.admit(token, once), gateway.admit(token, replace(READ, tool="write"))
    before = home.ledger_path.read_bytes(), home.payloads_path.read_bytes()
    for admission, why in [
        (first, "completed already"),
        (retry, "repeats an earlier"),
        (refusal, "was refused"),
    ]:
        with pytest.raises(pfc.InputError, match=why):
            gateway.complete(admission, False, "something else")
    assert (home.ledger_path.read_bytes(), home.payloads_path.read_bytes()) == before
    assert (retry.first_outcome.value, outcomes(home)[0]) == ("done", "success")


def test_a_closed_gateway_admits_nothing_though_its_ledger_is_open(home, token):
    with home.ledger() as ledger:
        with pfc.ConnectorGateway(ledger, home.key("gateway")) as gateway:
            admission = gateway.admit(token, READ)
        with pytest.raises(pfc.GatewayClosedError):
            gateway.admit(token, READ)
        gateway.complete(admission, True, None)
    assert outcomes(home) == ["success"]


def test_a_stall_between_reading_the_head_and_deciding_is_refused(home, grant):
    token, readings = grant("files:read", risk="HIGH"), count(time.time_ns(), 60 * 10**9)
    with pfc.Ledger(home.ledger_path, clock=lambda: next(readings)) as ledger:
        admission = pfc.ConnectorGateway(ledger, home.key("gateway")).admit(token, READ)
    assert admission.codes == ("FRESHNESS_VIOLATION",)
