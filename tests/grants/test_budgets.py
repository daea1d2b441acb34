import subprocess
import sys
from decimal import Decimal

import pytest

import pfc
from pfc.signing.governance import reset_clock

OVER = "BUDGET_EXCEEDED"


def test_refusals_and_retries_spend_nothing(bench, limited):
    token = limited(max_calls=2, args=["x <= 1"])
    assert bench.send(token, {"x": 2}) == "CONSTRAINT_VIOLATED"
    assert [bench.send(token, {"x": 1}, idempotency_key="k") for _ in range(3)] == [
        "ran",
        "replayed",
        "replayed",
    ]
    assert [bench.send(token, {"x": 1}) for _ in range(2)] == ["ran", OVER]
    assert bench.send(token, {"x": 1}, idempotency_key="k") == "replayed"


def test_a_budget_on_one_tool_leaves_the_other_alone(bench, limited):
    token = limited(budgets=["t:a calls <= 1"])
    assert [bench.send(token, tool=tool) for tool in "baab"] == ["ran", "ran", OVER, "ran"]


def test_the_period_slides(bench, limited):
    token, outcomes = limited(budgets=["calls <= 2 per minute"]), []
    for seconds in (0, 40, 19.999, 0.001, 39, 1):
        bench.clock.wait(seconds)
        outcomes.append(bench.send(token))
    assert outcomes == ["ran", "ran", OVER, "ran", OVER, "ran"]


def test_a_sum_in_a_period(bench, limited):
    token = limited(budgets=["sum n <= 10 per 1m"])
    assert [bench.send(token, {"n": n}) for n in (7, 4, 3)] == ["ran", OVER, "ran"]
    bench.clock.wait(60)
    assert [bench.send(token, {"n": n}) for n in (11, 10)] == [OVER, "ran"]


def test_setting_the_clock_back_refills_nothing(bench, limited):
    token = limited(budgets=["calls <= 1 per 1m"])
    bench.clock.wait(600)
    assert bench.send(token) == "ran"
    bench.clock.wait(-500)
    reset_clock(bench.gateway.ledger, bench.home.key("governance-layer"))
    assert bench.send(token) == OVER


def test_a_budget_slides_again_from_the_time_of_each_reset(bench, limited):
    token, outcomes = limited(budgets=["calls <= 2 per 1m"]), []
    for _ in range(2):
        bench.clock.wait(600)
        assert bench.send(token) == "ran"
        bench.clock.wait(-500)
        reset_clock(bench.gateway.ledger, bench.home.key("governance-layer"))
        for seconds in (30, 29.999, 0.001, 29, 1):
            bench.clock.wait(seconds)
            outcomes.append(bench.send(token))
    assert outcomes == ["ran", OVER, "ran", OVER, "ran"] * 2


def test_sums_are_exact(bench, limited):
    token = limited(budgets=["sum n <= 0.3"])
    assert [bench.send(token, {"n": n}) for n in (0.1, 0.2, 1e-18, 0)] == ["ran", "ran", OVER, "ran"]
    token = limited(budgets=[f"sum n <= {10**35 + 1}"])
    assert [bench.send(token, {"n": n}) for n in (10**35, 1, 1)] == ["ran", "ran", OVER]


def test_a_refusal_says_what_is_left(bench, limited):
    token = limited(budgets=["sum n <= 10"])
    assert [bench.send(token, {"n": 7.5}) for _ in range(2)] == ["ran", OVER]
    assert "has 2.5 left" in str(bench.last)


def test_a_sum_adds_up_a_list(bench, limited):
    token = limited(budgets=["sum items.*.n <= 10"])
    assert [bench.send(token, {"items": [{"n": 4}, {"n": 4}]}) for _ in range(2)] == ["ran", OVER]


def test_an_amount_that_cannot_be_counted_is_refused(bench, limited):
    token = limited(budgets=["sum n <= 10"])
    amounts = (-1, True, "1", None, 1e-19, Decimal("1e999999999"), Decimal("1e-999999999"))
    for arguments in ({}, {"n": 1, "N": 99}, *({"n": n} for n in amounts)):
        assert bench.send(token, arguments) == "CONSTRAINT_VIOLATED", arguments


@pytest.mark.parametrize("lose_index", [False, True])
def test_budgets_outlive_a_restart_and_the_payload_file(bench, limited, lose_index):
    token = limited(budgets=["sum n <= 10"])
    assert bench.send(token, {"n": 9.5}) == "ran"
    bench.gateway.close()
    indexes = list(bench.home.path.glob("*index*"))
    assert indexes
    for path in (bench.home.payloads_path, *indexes * lose_index):
        path.unlink()
    bench.gateway = bench.home.gateway([bench.adapter])
    assert [bench.send(token, {"n": n}) for n in (1, 0.5)] == [OVER, "ran"]


def test_spending_counts_against_every_token_above(bench, limited):
    top = limited(depth=2, budgets=["sum n <= 10"])
    middle = bench.delegate(top, depth=1, budgets=["sum n <= 8"])
    left, right = bench.delegate(middle), bench.delegate(middle)
    calls = [(left, 5), (right, 4), (right, 3), (middle, 1), (top, 3), (top, 2)]
    assert [bench.send(token, {"n": n}) for token, n in calls] == ["ran", OVER, "ran", OVER, OVER, "ran"]


def test_the_audit_says_what_it_could_not_check(bench, limited):
    bench.send(limited(budgets=["sum n <= 10 per 1h"]), {"n": 1})
    blind, seeing = (" ".join(bench.audit(disclosed=seen).not_established) for seen in (False, True))
    assert "amount charged" in blind
    assert "amount charged" not in seeing
    assert "spread over time" in seeing


RACER = """
import sys, pfc
with pfc.Home().gateway() as gateway:
    call = gateway.guard(sys.argv[1], "t:a")(lambda: print("ran"))
    print("ready", flush=True)
    input()
    for _ in range(40):
        try:
            call()
        except pfc.CallRefusedError as refusal:
            print(*refusal.codes)
"""


@pytest.mark.slow
def test_eight_processes_racing_for_a_hundred_calls_get_a_hundred(home, grant):
    token = grant("t:a", terms=pfc.parse_terms(max_calls=100))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen([sys.executable, "-c", RACER, token], **pipes) for _ in range(8)]
    assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 8
    for racer in racers:
        print(file=racer.stdin, flush=True)
    outcomes = [line for racer in racers for line in racer.communicate()[0].split()]
    assert (outcomes.count("ran"), outcomes.count(OVER)) == (100, 220)
    report = pfc.verify_ledger(home.ledger_path)
    assert (report.ok, report.allowed, report.blocked) == (True, 100, 220)
