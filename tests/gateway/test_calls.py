"""The blocking gateway: nothing runs without a durable decision, and whatever runs gets its result."""

import contextlib
import errno
import os
import pickle
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal

import pytest

import pfc
from pfc.demo import chain
from pfc.demo.forgery import read_jsonl
from pfc.demo.stubs import StubFirecrawl, StubGmail, StubHubSpot
from pfc.gateway.calls import FirstOutcome
from tests.gateway.support import PATIENCE, READ, AsyncFiles, Files, outcomes
from tests.mcp.rig import eventually


def test_the_decision_is_recorded_before_the_effect(home, gateway, token, files):
    files.act = lambda call: outcomes(home)
    result = gateway.call(token, READ)
    assert result.value == ["unknown"]
    assert outcomes(home) == ["success"]
    assert pfc.verify_receipt(home.ledger_path, result.receipt_id).valid
    assert b"a.txt" not in home.ledger_path.read_bytes()
    assert stat.S_IMODE(home.payloads_path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"operation": "purge"}, "ACTION_NOT_PERMITTED"),
        ({"tool": "write"}, "TARGET_NOT_PERMITTED"),
        ({"connector": "mail"}, "TARGET_NOT_PERMITTED"),
        ({"tool": "x" * 100_000}, "INVALID_REQUEST"),
        ({"tool": "\ud800"}, "INVALID_REQUEST"),
        ({"connector": ["files"]}, "INVALID_REQUEST"),
        ({"nonce": 5}, "INVALID_REQUEST"),
        ({"idempotency_key": "k" * 1000}, "INVALID_REQUEST"),
        ({"arguments": {"x": object()}}, "INVALID_REQUEST"),
        ({"arguments": {"x": float("nan")}}, "INVALID_REQUEST"),
    ],
)
def test_a_refusal_is_signed_and_runs_nothing(home, gateway, token, files, change, code):
    with pytest.raises(pfc.CallRefusedError) as refused:
        gateway.call(token, replace(READ, **change))
    assert code in refused.value.codes
    assert refused.value.receipt == read_jsonl(home.ledger_path)[-1]["payload"]
    assert (files.calls, outcomes(home)) == ([], ["refused"])


def test_a_call_with_no_usable_token_is_refused(home, gateway, files):
    for token in ("dtk_unknown", "", "\ud800", None):
        with pytest.raises(pfc.CallRefusedError, match="TOKEN_NOT_FOUND"):
            gateway.call(token, READ)
    assert (files.calls, outcomes(home)) == ([], ["refused"] * 4)


def test_a_granted_tool_with_no_adapter_is_refused(home, gateway, grant):
    with pytest.raises(pfc.CallRefusedError, match="no adapter"):
        gateway.call(grant("mail:send"), pfc.Call("mail", "send"))
    assert outcomes(home) == ["refused"]


def test_the_adapter_gets_an_exact_copy_of_what_was_checked(home, gateway, token, files):
    arguments = {"big": 2**64 + 1, "exact": Decimal("0.10000000000000000001"), "odd": "\ud800", "list": [1]}
    gateway.call(token, replace(READ, arguments=arguments))
    assert files.calls[0].arguments == arguments
    assert files.calls[0].arguments["list"] is not arguments["list"]
    assert outcomes(home) == ["success"]


class UnprintableError(Exception):
    def __str__(self):
        raise RuntimeError("no text")


@pytest.mark.parametrize("error", [OSError("down \ud800"), KeyboardInterrupt(), UnprintableError()], ids=repr)
def test_an_adapter_that_raises_gets_a_failure(home, gateway, token, files, error):
    def fail(call):
        raise error

    files.act = fail
    with pytest.raises(type(error)):
        gateway.call(token, READ)
    assert outcomes(home) == ["failure"]


def test_a_result_that_is_not_json_still_gets_its_receipt(home, gateway, token, files):
    loop = []
    loop.append(loop)
    for value in (object(), loop, float("inf"), {1: 2, "a": 3}):
        files.act = lambda call, value=value: value
        assert gateway.call(token, READ).value is value
    assert outcomes(home) == ["success"] * 4


def test_an_adapter_that_would_act_after_its_result_is_refused(home, token):
    class Lazy(Files):
        def execute(self, call):
            yield

    with pytest.raises(pfc.InputError, match="generator"):
        home.gateway([Lazy()])
    with pytest.raises(pfc.InputError, match="Two adapters"):
        home.gateway([Files(), Files()])
    with home.gateway([AsyncFiles()]) as gateway, pytest.raises(pfc.InputError, match="acall"):
        gateway.call(token, READ)
    assert outcomes(home) == []


def test_work_that_a_decorator_puts_off_is_never_handed_back(home, gateway, token):
    def lazy():
        yield

    async def alazy():
        yield

    async def later():
        pass

    for function in (
        lazy,
        alazy,
        later,
        contextlib.contextmanager(lazy),
        contextlib.asynccontextmanager(alazy),
    ):
        with pytest.raises(pfc.InputError, match=r"generator|coroutine"):
            gateway.guard(token, "files:read")(lambda: function())()  # noqa: B023 (it is called at once)
    assert outcomes(home) == ["failure"] * 5


def test_the_errors_of_a_call_can_cross_to_another_process(gateway, token):
    with pytest.raises(pfc.CallRefusedError) as refused:
        gateway.call(token, replace(READ, tool="other"))
    others = (
        pfc.RetryError(FirstOutcome("bnd_1", "FAILURE")),
        pfc.ResultNotRecordedError("bnd_1", 7, OSError()),
    )
    for error in (refused.value, *others):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def fill_the_disk(monkeypatch, *functions):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    for function in functions:
        monkeypatch.setattr(os, function, full, raising=False)


@pytest.mark.parametrize("functions", [("write", "pwrite"), ("fsync", "fdatasync")])
def test_nothing_runs_if_the_ledger_cannot_be_written(gateway, token, files, monkeypatch, functions):
    with monkeypatch.context() as patch:
        fill_the_disk(patch, *functions)
        with pytest.raises(pfc.LedgerError, match="No space"):
            gateway.call(token, READ)
    assert files.calls == []


def test_a_result_that_cannot_be_written_is_not_lost(home, gateway, token, files, monkeypatch):
    with monkeypatch.context() as patch:
        files.act = lambda call: fill_the_disk(patch, "write", "pwrite") or "done"
        with pytest.raises(pfc.ResultNotRecordedError) as error:
            gateway.call(token, READ)
    assert error.value.value == "done"
    eventually(lambda: outcomes(home) == ["success"])


def test_close_waits_for_calls_in_flight(home, gateway, token, files):
    started, release = threading.Event(), threading.Event()
    files.act = lambda call: started.set() or release.wait(PATIENCE)
    with ThreadPoolExecutor(2) as pool:
        running = pool.submit(gateway.call, token, READ)
        assert started.wait(PATIENCE)
        closing = pool.submit(gateway.close)
        with pytest.raises(TimeoutError):
            closing.result(0.05)
        release.set()
        closing.result()
        assert outcomes(home) == ["success"]
        assert running.result().value is True
    with pytest.raises(pfc.GatewayClosedError):
        gateway.call(token, READ)


ONCE = replace(READ, idempotency_key="once")


def test_a_retry_gives_the_first_result_until_the_token_is_revoked(home, gateway, token, files):
    first, again = gateway.call(token, ONCE), gateway.call(token, ONCE)
    assert (again.value, again.replayed, first.replayed) == (first.value, True, False)
    with pytest.raises(pfc.CallRefusedError, match="IDEMPOTENCY_CONFLICT"):
        gateway.call(token, replace(ONCE, arguments={"path": "b.txt"}))
    pfc.revoke(gateway.ledger, home.key("orchestrator"), token)
    with pytest.raises(pfc.CallRefusedError, match="TOKEN_REVOKED"):
        gateway.call(token, ONCE)
    assert (len(files.calls), outcomes(home)) == (1, ["success", "replayed", "refused", "refused"])


def test_a_retry_with_no_result_to_give_says_why(home, gateway, token, files):
    def outcome_of_retry(call):
        with pytest.raises(pfc.RetryError) as error:
            gateway.call(token, call)
        return error.value.outcome

    files.act = outcome_of_retry
    assert gateway.call(token, ONCE).value == "UNKNOWN"
    home.payloads_path.unlink()
    assert outcome_of_retry(ONCE) == "SUCCESS"
    files.act, failing = lambda call: 1 / 0, replace(READ, idempotency_key="failing")
    with pytest.raises(ZeroDivisionError):
        gateway.call(token, failing)
    assert outcome_of_retry(failing) == "FAILURE"
    assert len(files.calls) == 2


def test_payloads_can_be_switched_off(home, token):
    with home.gateway([Files()], keep_payloads=False) as gateway:
        gateway.call(token, READ)
    assert not home.payloads_path.exists()
    assert outcomes(home) == ["success"]


def test_a_guarded_function_is_checked_with_all_its_arguments(home, gateway, token):
    @gateway.guard(token, "files:read")
    def read(path, /, *more, limit=10, **options):
        """Reads."""
        return [path, more, limit, options]

    assert read("a", "b", raw=True) == ["a", ("b",), 10, {"raw": True}]
    assert (read.__name__, read.__doc__) == ("read", "Reads.")
    checked = read_jsonl(home.payloads_path)[0]["payload"]["arguments"]
    assert checked == {"path": "a", "more": ["b"], "limit": 10, "options": {"raw": True}}
    with pytest.raises(TypeError):
        read()
    with pytest.raises(pfc.CallRefusedError):
        gateway.guard(token, "files:write")(lambda: pytest.fail("it ran"))()
    with pytest.raises(pfc.InputError, match="generator"):
        gateway.guard(token, "files:read")(lambda: (yield))
    assert outcomes(home) == ["success", "refused"]


def test_the_stubs_say_that_they_are_stubs_and_wait(home, grant, monkeypatch):
    waits, token = [], grant(*chain.TOOLS)
    monkeypatch.setattr("pfc.demo.stubs.sleep", waits.append)
    with home.gateway([StubFirecrawl(), StubHubSpot(), StubGmail()]) as gateway:
        assert all(
            gateway.call(token, call).value["stub"] for call in (chain.SCRAPE, chain.RECORD, chain.DRAFT)
        )
    assert [0.05 < wait < 0.5 for wait in waits] == [True] * 3
