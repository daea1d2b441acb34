"""No proof, no call."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import pfc
from pfc import AuthorizationCode as Error
from pfc.demo.forgery import read_jsonl
from pfc.demo.private import grant_privately
from pfc.format.scope import Scope
from pfc.policy.proving import Draft
from pfc.policy.store import HeldPolicy
from pfc.verify.gaps import UNOPENED_CALL, UNOPENED_POLICY
from tests.policy.support import Office, audit, boundaries, error_of, pay, refusal, rewrite

PATIENCE = 30


def test_the_proof_is_in_the_ledger_before_the_effect_and_the_caller_can_check_it(home, token):
    with home.gateway() as gateway:

        @gateway.guard(token, "office:payments.transfer")
        def transfer(amount):
            return boundaries(home)[-1]["extensions"]["policyProof"]["nullifier"]

        assert len(transfer(1)) == 64
        admission = gateway.admit(token, pay(2750))
    entries, receipt = read_jsonl(home.ledger_path), admission.meta["io.zkmcp/authorization-receipt"]
    assert (
        receipt["transactionId"] == entries[receipt["blockHeight"]]["entryHash"] == entries[-1]["entryHash"]
    )
    assert (receipt["contractAddress"], receipt["network"]) == (entries[0]["entryHash"], "pfc-ledger")
    assert receipt["nullifier"] == admission.receipt["extensions"]["policyProof"]["nullifier"]
    pfc.check_own_call(admission.meta, "office", "payments.transfer", pay(2750).arguments)
    garbled = {**admission.meta, "io.zkmcp/authorization-receipt": {**receipt, "policyCommitment": "?"}}
    for meta, amount in ((admission.meta, 2751), ({}, 2750), (garbled, 2750)):
        with pytest.raises(pfc.OpeningError):
            pfc.check_own_call(meta, "office", "payments.transfer", pay(amount).arguments)

    def gaps(report):
        return [
            any(gap in said for said in report.not_established)
            for gap in (UNOPENED_POLICY.text, UNOPENED_CALL.text)
        ]

    assert gaps(pfc.verify_ledger(home.ledger_path)) == [True, True]
    assert gaps(audit(home)) == [True, False]


def test_all_denials_look_alike(gateway, token, office):
    """An approval would help the first two, and none of the others."""
    calls = [pay(4500), pfc.Call("office", "email.send"), pay(8000), pay(-1), pay("10"), pay(1.0), pay(True)]
    calls += [
        pay(0, arguments={}),
        pay(8000, idempotency_key="job", nonce="mine"),
        pfc.Call("office", "documents.read", arguments={"matterId": "matter:other"}),
        pfc.Call("office", "unknown"),
    ]
    refusals = [refusal(gateway, token, call) for call in calls]
    seen = {
        (str(each), each.codes, str(each.meta), len(str(each.receipt["extensions"]))) for each in refusals
    }
    assert len(seen) == 1
    assert refusals[0].meta == {
        "io.zkmcp/authorization-error": {
            "code": "policy.AUTHORIZATION_DENIED",
            "stage": "policy",
            "status": 403,
            "retryable": False,
        }
    }
    assert len({(tuple(each.receipt), len(each.receipt["nonce"])) for each in refusals}) == 1
    assert office.calls == []


def test_a_gateway_that_misreads_its_policy_is_stopped_by_its_own_check(gateway, token, office, monkeypatch):
    monkeypatch.setattr(HeldPolicy, "row_for", lambda *_, approved: 2)
    assert error_of(gateway, token, pay(8000)) == Error.VERIFICATION_FAILED
    assert office.calls == []


def test_a_prover_that_fails_or_is_late_allows_nothing(home, gateway, token, office, monkeypatch):
    prove = Draft.prove

    def failing(*_):
        raise RuntimeError("2750")

    def late(*arguments):
        home.clock.ahead += 31
        return prove(*arguments)

    for prover in (failing, late):
        monkeypatch.setattr(Draft, "prove", prover)
        refused = refusal(gateway, token, pay(2750))
        assert Error.of(refused.meta) == Error.GENERATION_FAILED
        assert "2750" not in str(refused)
    assert (office.calls, audit(home).blocked) == ([], 2)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_text("{"),
        lambda path: rewrite(path, lambda kept: kept["policy"]["rule"][2].update(max=9000)),
        lambda path: rewrite(path, lambda kept: kept.update(format="pfc-policy-secret/2")),
    ],
)
def test_only_the_policy_that_was_signed_is_used(home, gateway, token, office, damage):
    damage(*home.policies_path.glob("*.json"))
    assert error_of(gateway, token, pay(1)) == Error.INVALID_POLICY_STATE
    assert office.calls == []


def test_a_dead_token_has_an_empty_scope_and_learns_nothing(home, gateway, token):
    expiring = grant_privately(home)
    assert gateway.scope(token) is gateway.scope(expiring) is None
    pfc.revoke(gateway.ledger, home.key("governance-layer"), token)
    assert gateway.scope(token) == Scope()
    assert {refusal(gateway, token, pay(amount)).codes for amount in (1, 4500, 8000)} == {("TOKEN_REVOKED",)}
    home.clock.ahead = 9 * 3600
    assert gateway.scope(expiring) == Scope()
    assert not (home.policies_path / "requests").exists()


def test_retries_nonces_and_budgets(home, gateway, office):
    token = grant_privately(home, terms=pfc.parse_terms(max_calls=2))
    first, again = (gateway.call(token, pay(1, idempotency_key="job-41")) for _ in range(2))
    assert (again.replayed, again.value, again.meta.keys()) == (True, first.value, first.meta.keys())
    assert refusal(gateway, token, pay(2, idempotency_key="job-41")).codes == ("IDEMPOTENCY_CONFLICT",)
    gateway.call(token, pay(3, nonce="once"))
    assert error_of(gateway, token, pay(3, nonce="once")) == Error.NULLIFIER_ALREADY_USED
    assert refusal(gateway, token, pay(4)).codes == ("BUDGET_EXCEEDED",)
    assert (len(office.calls), audit(home).allowed) == (2, 3)


def test_a_later_leg_rests_on_the_first_and_cannot_change_the_call(home, gateway, token):
    first = gateway.admit(token, pay(1))
    gateway.complete(first, True, {}, unfinished=True)
    assert not gateway.admit(token, pay(8000, leg_input={}), continues=first.receipt_id).allowed
    assert gateway.admit(token, pay(1, leg_input={"sure": True}), continues=first.receipt_id).should_run
    audit(home)


def test_rules_with_no_connector_serve_only_one(home, token):
    with home.gateway([Office(), Office("other")]) as gateway:
        gateway.call(token, pay(1))
        assert error_of(gateway, token, pay(1, connector="other")) == Error.AUTHORIZATION_DENIED


def test_an_operation_cannot_pass_for_part_of_another_tools_name(home, gateway, office):
    token = grant_privately(home, '[[rule]]\ntool = "a#b#call"')
    assert error_of(gateway, token, pfc.Call("office", "a", "b#call")) == Error.INVALID_MCP_REQUEST
    gateway.call(token, pfc.Call("office", "a#b"))
    assert [call.tool for call in office.calls] == ["a#b"]


@pytest.fixture
def held_prover(monkeypatch):
    """Each proof signals that it has begun, and then waits to be released."""
    begun, release, prove = threading.Semaphore(0), threading.Event(), Draft.prove

    def held(*arguments):
        begun.release()
        assert release.wait(PATIENCE)
        return prove(*arguments)

    monkeypatch.setattr(Draft, "prove", held)
    yield begun, release
    release.set()


def test_a_revocation_and_other_calls_go_ahead_of_a_proof(home, gateway, token, grant, office, held_prover):
    begun, release = held_prover
    with ThreadPoolExecutor() as pool:
        proving = pool.submit(refusal, gateway, token, pay(1))
        assert begun.acquire(timeout=PATIENCE)
        gateway.call(grant("office:open"), pfc.Call("office", "open"))
        with home.ledger() as ledger:
            pfc.revoke(ledger, home.key("governance-layer"), token)
        release.set()
        assert proving.result().codes == ("TOKEN_REVOKED",)
    assert [call.tool for call in office.calls] == ["open"]
    audit(home)


def test_a_denial_stops_an_approved_call_that_is_still_being_proved(
    home, gateway, token, office, held_prover
):
    (begun, release), request_id = held_prover, refusal(gateway, token, pay(4500)).receipt_id
    with ThreadPoolExecutor() as pool, pfc.ApprovalDesk(home) as desk:
        desk.approve(request_id, home.key("approver"))
        meta = {"io.zkmcp/approval-token": desk.approval_token(request_id)}
        proving = [pool.submit(error_of, gateway, token, call) for call in (pay(4500), pay(4500, meta=meta))]
        assert all(begun.acquire(timeout=PATIENCE) for _ in proving)
        desk.deny(request_id, home.key("approver"))
        release.set()
    assert ([each.result() for each in proving], office.calls) == ([Error.AUTHORIZATION_DENIED] * 2, [])


def test_proofs_leave_the_event_loop_and_its_threads_free(home, token, grant, held_prover):
    (begun, release), plain = held_prover, grant("office:open")

    class AsyncOffice(Office):
        async def execute(self, call):
            return call.tool

    async def run():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        async with home.gateway([AsyncOffice()]) as gateway:
            proving = asyncio.create_task(gateway.acall(token, pay(1)))
            assert await asyncio.to_thread(begun.acquire, timeout=PATIENCE)
            await gateway.acall(plain, pfc.Call("office", "open"))
            assert not proving.done()
            release.set()
            return (await proving).value

    assert asyncio.run(run()) == "payments.transfer"


def test_two_calls_that_race_for_one_key_run_once(home, gateway, token, held_prover):
    begun, release = held_prover
    with ThreadPoolExecutor() as pool:
        racing = [pool.submit(gateway.admit, token, pay(1, idempotency_key="job")) for _ in range(2)]
        assert all(begun.acquire(timeout=PATIENCE) for _ in racing)
        release.set()
    assert sorted((each.result().allowed, each.result().should_run) for each in racing) == [
        (True, False),
        (True, True),
    ]
    audit(home)


WITHOUT_A_POLICY = """
import sys, pfc, pfc.cli, pfc.mcp.serve
home = pfc.Home()
with home.gateway() as gateway, pfc.ApprovalDesk(home) as desk:
    assert gateway.admit(sys.argv[1], pfc.Call("a", "b")).allowed
    assert not gateway.admit("unknown", pfc.Call("a", "b")).allowed
    assert desk.pending() == []
assert pfc.verify_ledger(home.ledger_path).ok
print(*sys.modules)
"""


def test_without_a_private_policy_none_of_the_proof_system_is_loaded(grant):
    command = [sys.executable, "-c", WITHOUT_A_POLICY, grant("a:b")]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "pfc.gateway.gate" in loaded
    assert [name for name in loaded if name.startswith(("pfc.zk", "pfc.policy"))] == []
