"""Calls that wait for their approval, in the library."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import pfc
from pfc.gateway import waiting
from tests.approvals.support import eventually
from tests.policy.support import pay

LONG = timedelta(minutes=5)


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr(waiting, "_POLL_SECONDS", 0.002)


@pytest.fixture
def held(bench):
    """Sends a call in the background, and returns once it waits."""
    room = bench.gateway.waiting
    room.patience = LONG

    def outcome_of(token, call):
        try:
            bench.gateway.call(token, call)
        except pfc.CallRefusedError as refusal:
            return " ".join(refusal.codes)
        return "ran"

    def send(token, arguments=None, **options):
        before = len(room)
        outcome = threads.submit(outcome_of, token, pfc.Call("t", "a", "call", arguments or {}, **options))
        eventually(lambda: len(room) > before)
        return outcome

    with ThreadPoolExecutor(4) as threads:
        yield send
        room.close()


def only(desk):
    [request] = desk.pending()
    return request.request_id


def test_the_same_call_goes_on_once_and_others_pass_meanwhile(bench, limited, desk, held):
    token, arguments = limited(approve_when=["t:a"]), {"n": 1}
    outcome = held(token, arguments, nonce="mine", idempotency_key="job")
    arguments["n"] = 2
    assert bench.send(token, {"other": True}, tool="b") == "ran"
    desk.approve(only(desk))
    assert (outcome.result(), bench.adapter.ran) == ("ran", [{"other": True}, {"n": 1}])


def test_one_approval_passes_one_of_two_that_wait(bench, limited, desk, held):
    token = limited(approve_when=["always"])
    outcomes, first = [held(token), held(token)], only(desk)
    desk.approve(first)
    eventually(lambda: [each for each in desk.pending() if each.request_id != first])
    desk.deny(only(desk))
    assert sorted(each.result() for each in outcomes) == ["APPROVAL_DENIED", "ran"]


def test_a_quorum_costs_no_further_refusal(bench, limited, desk, held):
    keys = [bench.register(owner) for owner in "xy"]
    outcome = held(limited(approve_when=["always"], approvers=["x", "y"], quorum=2))
    [question] = [each.question for each in bench.gateway.waiting._held]
    desk.approve(only(desk), keys[0])
    with bench.gateway.ledger.transaction() as view:
        assert not question.is_answered(view)
    desk.approve(only(desk), keys[1])
    assert (outcome.result(), bench.audit().blocked) == ("ran", 1)


def test_the_end_of_the_grant_or_of_the_gateway_ends_the_wait(bench, limited, held):
    tokens = [limited(approve_when=["always"]) for _ in range(2)]
    revoked, closed = map(held, tokens)
    bench.home.revoke(tokens[0])
    assert "TOKEN_REVOKED" in revoked.result()
    bench.gateway.close()
    assert closed.result() == "APPROVAL_REQUIRED"


def test_when_the_wait_ends_the_refusal_names_the_request_that_a_repeat_joins(bench, limited, desk):
    token, call = limited(approve_when=["always"]), pfc.Call("t", "a")
    first, again = (
        bench.gateway.admit_waiting(token, call, patience=timedelta(milliseconds=5)) for _ in "12"
    )
    assert first.request_id == again.request_id == only(desk) != again.receipt_id
    assert only(desk) in again.message
    assert (first.question.is_new, again.question.is_new) == (True, False)


def test_a_reworded_call_is_told_of_the_approval_that_waits(bench, limited, desk):
    token = limited(approve_when=["always"])
    bench.send(token, {"note": "Restart it"})
    signed = only(desk)
    bench.send(token, {"note": "Restart"})
    assert "other arguments" not in str(bench.last)
    desk.approve(signed)
    bench.send(token, {"note": "Restart the service"})
    assert f"{signed}, has been signed, but for other arguments" in str(bench.last)
    bench.send(token, {"note": "Restart the service"}, tool="b")
    assert "other arguments" not in str(bench.last)


@pytest.mark.parametrize("is_async", [True, False])
def test_a_cancelled_call_neither_runs_nor_uses_the_approval(bench, limited, desk, is_async):
    token, gateway, ran = limited(approve_when=["always"]), bench.gateway, bench.adapter.ran
    gateway.waiting.patience = LONG

    @gateway.guard(token, "t:a")
    async def guarded():
        ran.append({})

    async def scenario():
        for cancel in (False, True):
            task = asyncio.create_task(guarded() if is_async else gateway.acall(token, pfc.Call("t", "a")))
            await asyncio.to_thread(eventually, lambda: desk.pending() and len(gateway.waiting))
            if cancel:
                task.cancel()
                await asyncio.wait([task])
            desk.approve(only(desk))
            await asyncio.wait([task])
            await asyncio.to_thread(eventually, lambda: not len(gateway.waiting))

    asyncio.run(scenario())
    assert (ran, bench.audit().allowed) == ([{}], 1)
    assert bench.send(token) == "ran"


def test_a_caller_that_has_gone_does_not_wait(bench, limited):
    gone = threading.Event()
    gone.set()
    token = limited(approve_when=["always"])
    assert not bench.gateway.admit_waiting(token, pfc.Call("t", "a"), patience=LONG, gone=gone).allowed


def test_a_private_policy_waits_only_if_asked(home, token, office):
    with home.gateway([office], wait_for_approval=LONG) as gateway:
        refused = gateway.admit_waiting(token, pay(4500))
        assert refused.request_id is None
        assert refused.message == gateway.admit_waiting(token, pay(8000)).message
    with (
        ThreadPoolExecutor(1) as threads,
        home.gateway([office], wait_for_approval=LONG, wait_under_private_policy=True) as gateway,
        pfc.ApprovalDesk(home) as desk,
    ):
        outcome = threads.submit(gateway.call, token, pay(4500))
        eventually(lambda: len(gateway.waiting))
        desk.approve(only(desk))
        outcome.result()
    assert len(office.calls) == 1
