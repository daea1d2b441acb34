"""Approvals that stay inside the proof."""

import shutil
from datetime import timedelta

import pytest

import pfc
from pfc import AuthorizationCode as Error
from pfc.demo.office_server import POLICY
from pfc.demo.private import approve_waiting, grant_privately
from pfc.policy.approvals import WaitingCalls
from pfc.verify.gaps import UNOPENED_CALL
from tests.evidence.support import mentions
from tests.policy.support import audit, boundaries, error_of, pay, refusal, waiting


def approval_token(cli, request_id):
    answer = cli("approve", request_id, "--yes", "--json").json
    return {"io.zkmcp/approval-token": answer["approvalToken"]}


def test_an_approval_passes_that_call_once_and_leaves_no_trace(home, gateway, token, office, cli):
    other = grant_privately(home)
    for amount in (4500, 4500, 8000):
        refusal(gateway, token, pay(amount, idempotency_key="job", nonce="mine"))
    (request,) = cli("pending", "--json").json
    assert (request["tool"], request["arguments"]) == ("office:payments.transfer", pay(4500).arguments)
    before = home.ledger_path.read_bytes()
    meta = approval_token(cli, request["requestId"])
    assert (home.ledger_path.read_bytes(), waiting(home)) == (before, [])
    refusal(gateway, token, pay(4501, meta=meta))
    refusal(gateway, other, pay(4500, meta=meta))
    gateway.call(token, pay(4500, idempotency_key="job", nonce="mine"))
    gateway.call(token, pay(1, idempotency_key="other job", nonce="other"))
    *refused, approved, plain = boundaries(home)
    assert len(str(approved["extensions"])) == len(str(plain["extensions"]))
    assert meta["io.zkmcp/approval-token"][-64:] not in home.ledger_path.read_text()
    for linking in (
        approved["payloadHash"],
        approved["nonce"],
        approved["idempotencyKey"],
    ):
        assert linking not in str(refused)
    assert error_of(gateway, token, pay(4500)) == Error.AUTHORIZATION_DENIED
    assert error_of(gateway, token, pay(4500, meta=meta)) == Error.NULLIFIER_ALREADY_USED
    assert (len(office.calls), audit(home).allowed) == (2, 2)


def test_a_caller_can_bring_an_approval_to_a_gateway_that_has_not_seen_it(home, gateway, token, cli):
    meta = approval_token(cli, refusal(gateway, token, pay(4500)).receipt_id)
    shutil.rmtree(home.policies_path / "requests")
    genuine = meta["io.zkmcp/approval-token"]
    for false in (genuine[:-8] + "0" * 8, genuine[:-1], 7):
        assert (
            error_of(gateway, token, pay(4500, meta=dict.fromkeys(meta, false))) == Error.AUTHORIZATION_DENIED
        )
    assert gateway.call(token, pay(4500, meta=meta)).value == {"done": True}


def test_an_approval_lapses_and_the_request_waits_again(home, gateway, token):
    refusal(gateway, token, pay(4500))
    approve_waiting(home, token)
    home.clock.ahead = 15 * 60
    refusal(gateway, token, pay(4500))
    assert len(waiting(home)) == 1


def test_a_denial_voids_the_approval_and_closes_the_request(home, gateway, token, cli):
    request_id = refusal(gateway, token, pay(4500)).receipt_id
    meta = approval_token(cli, request_id)
    assert cli("deny", request_id).status == 0
    refusal(gateway, token, pay(4500, meta=meta))
    assert waiting(home) == []


def test_a_denial_that_comes_too_late_says_so(home, gateway, token, monkeypatch):
    request_id = refusal(gateway, token, pay(4500)).receipt_id
    approve_waiting(home, token)
    update = WaitingCalls.update

    def after_the_call(*arguments):
        """The call is in the ledger, and its gateway has yet to put the request away."""
        monkeypatch.setattr(WaitingCalls, "update", lambda *_: None)
        gateway.call(token, pay(4500))
        update(*arguments)

    monkeypatch.setattr(WaitingCalls, "update", after_the_call)
    with pfc.ApprovalDesk(home) as desk, pytest.raises(pfc.InputError, match="the call has run"):
        desk.deny(request_id, home.key("approver"))


def test_an_amount_past_what_json_readers_hold_is_approved_and_opened_exactly(home, gateway):
    policy = POLICY.replace("5000", str(2**63 + 1))
    token = grant_privately(home, policy)
    for amount in (2**63 + 1, 2**63 + 2):
        refusal(gateway, token, pay(amount))
    assert [request.arguments["amount"] for request in waiting(home)] == [2**63 + 1]
    approve_waiting(home, token)
    refusal(gateway, token, pay(2**63))
    gateway.call(token, pay(2**63 + 1))
    assert not mentions(audit(home).not_established, UNOPENED_CALL.text)


@pytest.mark.parametrize(
    ("owner", "minutes", "complaint"),
    [
        ("gateway", 15, "Only the key"),
        ("approver", 0.5, "from 1m to 18h"),
        ("approver", 1081, "from 1m to 18h"),
    ],
)
def test_only_the_named_key_approves_and_for_a_bounded_time(home, gateway, token, owner, minutes, complaint):
    request_id = refusal(gateway, token, pay(4500)).receipt_id
    with pfc.ApprovalDesk(home) as desk, pytest.raises(pfc.InputError, match=complaint):
        desk.approve(request_id, home.key(owner), ttl=timedelta(minutes=minutes))
    refusal(gateway, token, pay(4500))


def test_the_approver_is_shown_only_the_call_that_was_refused(home, gateway, token, cli):
    request_id = refusal(gateway, token, pay(4999)).receipt_id
    home.payloads_path.write_text(home.payloads_path.read_text().replace(":4999", ":4001"))
    assert "argument  " not in cli("pending").out
    assert "nobody should sign" in cli("approve", request_id, "--yes").err


def test_with_payloads_off_only_what_an_approver_must_see_is_kept(home, token, office):
    with home.gateway([office], keep_payloads=False) as gateway:
        refusal(gateway, token, pay(8000))
        assert not home.payloads_path.exists()
        refusal(gateway, token, pay(4500))
    assert [request.arguments for request in waiting(home)] == [pay(4500).arguments]
