import json
from dataclasses import replace
from datetime import timedelta

import pytest

import pfc
from pfc.approvals import in_ledger
from pfc.verify.gaps import UNAPPROVED_LEG, UNCHECKED_LEG

ASK = "APPROVAL_REQUIRED"


def approve_only_request(bench, desk, owner="approver", **options):
    [request] = desk.pending()
    return desk.approve(request.request_id, bench.home.key(owner), **options)


def gaps(bench):
    return {gap.removesuffix(" (1 call)") for gap in bench.audit().not_established}


def test_an_approval_passes_that_call_once(bench, limited, desk):
    token, other = limited(approve_when=["always"]), limited(approve_when=["always"])
    arguments = {"a": 1, "big": 10**30, "approved": True, "_meta": {"pfc/approval": "yes"}}
    assert [bench.send(token, arguments) for _ in range(2)] == [ASK, ASK]
    [request] = desk.pending()
    assert (request.tool, request.arguments) == ("t:a", arguments)
    approve_only_request(bench, desk)
    desk.approve(request.request_id, bench.home.key("approver"))  # A double click allows nothing more.
    assert desk.pending() == []
    near_misses = [(token, {**arguments, "a": 2}, "a"), (token, arguments, "b"), (other, arguments, "a")]
    assert [bench.send(*call) for call in near_misses] == [ASK] * 3
    assert [bench.send(token, dict(reversed(arguments.items()))) for _ in range(2)] == ["ran", ASK]
    with pytest.raises(pfc.InputError, match="has run"):
        desk.approve(request.request_id, bench.home.key("approver"))
    assert desk.pending()[-1].request_id == bench.last.receipt_id


def test_an_approval_lapses_and_the_request_is_listed_again(bench, limited, desk):
    token = limited(approve_when=["t:a"])
    assert [bench.send(token, tool="b"), bench.send(token)] == ["ran", ASK]
    approve_only_request(bench, desk, ttl=timedelta(minutes=1))
    bench.clock.wait(60)
    assert bench.send(token) == ASK
    approve_only_request(bench, desk)
    assert bench.send(token) == "ran"


def test_a_threshold_fails_closed(bench, limited):
    token = limited(approve_when=["n > 4000"])
    assert [bench.send(token, {"n": n}) for n in (4000, 0)] == ["ran", "ran"]
    for arguments in ({"n": 4000.01}, {"n": "1"}, {"n": -5000}, {"n": True}, {}, {"n": 1, "N": 9000}):
        assert bench.send(token, arguments) == ASK
    assert any("needs approval" in gap for gap in bench.audit(disclosed=False).not_established)


def test_two_of_three(bench, limited, desk):
    for owner in "xyz":
        bench.register(owner)
    token = limited(approve_when=["always"], approvers=list("xyz"), quorum=2)
    bench.send(token)
    for stranger in ("approver", "gateway", "governance-layer"):
        with pytest.raises(pfc.InputError, match="not among the approvers"):
            approve_only_request(bench, desk, stranger)
    for _ in range(2):
        assert approve_only_request(bench, desk, "x").approvers == ("y", "z")
        assert bench.send(token) == ASK
    assert approve_only_request(bench, desk, "z").needs == ()
    assert [bench.send(token), bench.send(token)] == ["ran", ASK]


def test_an_approval_beyond_the_quorum_does_not_pass_the_call_again(bench, limited, desk, monkeypatch):
    bench.register("deputy")
    token = limited(approve_when=["always"], approvers=["approver", "deputy"])
    bench.send(token)
    for owner in ("approver", "deputy"):
        desk.approve(bench.last.receipt_id, bench.home.key(owner))
    answers = [json.loads(line)["refId"] for line in bench.home.ledger_path.read_bytes().splitlines()[-2:]]
    # A gateway that names one approval at a time.
    monkeypatch.setattr("pfc.gateway.decisions.stated_for_terms", lambda *_: {"approvals": [answers.pop()]})
    assert [bench.send(token) for _ in range(2)] == ["ran", f"APPROVAL_ALREADY_USED {ASK}"]


def test_the_audit_does_not_vouch_for_the_input_of_a_later_leg(bench, limited, desk):
    token, call = limited(approve_when=["always"], args=["n <= 1"]), pfc.Call("t", "a", arguments={"n": 1})
    bench.send(token, call)
    approve_only_request(bench, desk)
    first = bench.gateway.admit(token, call)
    bench.gateway.complete(first, True, {}, unfinished=True)
    assert {UNAPPROVED_LEG.text, UNCHECKED_LEG.text}.isdisjoint(gaps(bench))
    assert bench.gateway.admit(token, replace(call, leg_input={"n": 2}), continues=first.receipt_id).allowed
    assert {UNAPPROVED_LEG.text, UNCHECKED_LEG.text} <= gaps(bench)


def test_a_denial_closes_the_request_and_voids_its_approval(bench, limited, desk):
    token, key = limited(approve_when=["always"]), bench.home.key("approver")
    bench.send(token)
    request_id = approve_only_request(bench, desk).request_id
    with pytest.raises(pfc.RefusedError, match="KEY_OWNER_MISMATCH"):
        desk.deny(request_id, bench.home.key("gateway"))
    desk.deny(request_id, key, ttl=timedelta(minutes=1))
    assert (bench.send(token), desk.pending()) == ("APPROVAL_DENIED", [])
    bench.clock.wait(60)
    assert bench.send(token) == ASK
    desk.deny(desk.pending()[0].request_id, bench.home.key("governance-layer"))
    desk.approve(request_id, key)
    assert [bench.send(token), bench.send(token)] == ["ran", ASK]


def test_an_approval_lifts_no_other_limit_and_is_not_lost_to_one(bench, limited, desk):
    token = limited(approve_when=["t:a"], args=["n <= 5"], budgets=["calls <= 1 per 1m"])
    assert (bench.send(token, {"n": 6}), desk.pending()) == (f"CONSTRAINT_VIOLATED {ASK}", [])
    bench.send(token, {"n": 5})
    approve_only_request(bench, desk)
    assert [bench.send(token, {"n": 5}, tool) for tool in "ba"] == ["ran", "BUDGET_EXCEEDED"]
    bench.clock.wait(60)
    assert bench.send(token, {"n": 5}) == "ran"


def test_a_retry_of_an_approved_call_needs_no_second_approval(bench, limited, desk):
    token = limited(approve_when=["always"])
    bench.send(token, idempotency_key="first")
    approve_only_request(bench, desk)
    assert [bench.send(token, idempotency_key="second") for _ in range(2)] == ["ran", "replayed"]


def test_a_child_cannot_swap_the_approver_for_its_own(bench, limited, desk):
    bench.register("friend")
    child = bench.delegate(
        limited(depth=1, approve_when=["always"]), approve_when=["always"], approvers=["friend"]
    )
    bench.send(child)
    approve_only_request(bench, desk, "friend")
    assert bench.send(child) == ASK
    approve_only_request(bench, desk)
    assert bench.send(child) == "ran"


def test_a_revoked_token_has_no_requests(bench, limited, desk):
    token = limited(approve_when=["always"])
    bench.send(token)
    pfc.revoke(bench.gateway.ledger, bench.home.key("governance-layer"), token)
    assert desk.pending() == []
    with pytest.raises(pfc.InputError, match="revoked"):
        desk.approve(bench.last.receipt_id, bench.home.key("approver"))


def test_arguments_that_the_gateway_misreports_are_neither_shown_nor_approved(bench, limited, desk):
    token = limited(approve_when=["always"])
    bench.send(token, {"amount": 9000})
    path = bench.home.payloads_path
    path.write_bytes(path.read_bytes().replace(b":9000", b":9"))
    assert [request.has_arguments for request in desk.pending()] == [False]
    with pytest.raises(pfc.InputError, match="cannot see"):
        approve_only_request(bench, desk)
    path.unlink()
    bench.send(token, {"amount": 9000})
    assert approve_only_request(bench, desk).arguments == {"amount": 9000}


def test_with_payloads_off_only_what_awaits_approval_is_kept(bench, limited, desk):
    token = limited(approve_when=["t:a"])
    bench.gateway.close()
    bench.gateway = bench.home.gateway([bench.adapter], keep_payloads=False)
    bench.send(token, {"x": "forgotten"}, "b")
    bench.send(token, {"x": "shown"})
    assert desk.pending()[0].arguments == {"x": "shown"}
    assert len(bench.home.payloads_path.read_bytes().splitlines()) == 1


def test_the_gateway_needs_no_approvers_key(bench, limited, desk, tmp_path):
    token = limited(approve_when=["always"])
    elsewhere = bench.home.key_path("approver").rename(tmp_path / "approver.pem")
    bench.send(token)
    desk.approve(bench.last.receipt_id, pfc.SigningKey.load(elsewhere))
    assert bench.send(token) == "ran"


@pytest.mark.parametrize(
    ("approver", "cause"), [("gateway", "executes the calls"), ("nobody", "no active key")]
)
def test_terms_that_no_call_could_meet_are_not_issued(limited, approver, cause):
    with pytest.raises(pfc.InputError, match=cause):
        limited(approve_when=["always"], approvers=[approver])


def test_an_approval_that_is_used_at_once_is_still_reported_as_given(bench, limited, desk, monkeypatch):
    token, describe = limited(approve_when=["always"]), in_ledger.LedgerRequest.described
    bench.send(token)

    def once_the_agent_has_used_any_approval(request):
        if not desk.pending():
            assert bench.send(token) == "ran"
        return describe(request)

    monkeypatch.setattr(in_ledger.LedgerRequest, "described", once_the_agent_has_used_any_approval)
    answered = approve_only_request(bench, desk)
    assert (answered.needs, answered.approved_by, len(bench.adapter.ran)) == ((), ("approver",), 1)


def test_the_desk_finds_the_key_unless_several_could_approve(bench, limited, desk):
    bench.register("second")
    alone = limited(approve_when=["always"])
    either = limited(approve_when=["always"], approvers=["approver", "second"])
    assert [bench.send(alone), bench.send(either)] == [ASK, ASK]
    first, second = (request.request_id for request in desk.pending())
    assert desk.approve(first).approved_by == ("approver",)
    with pytest.raises(pfc.InputError, match="Say who signs"):
        desk.approve(second)
    desk.deny(second)
    assert [bench.send(alone), bench.send(either)] == ["ran", "APPROVAL_DENIED"]


@pytest.mark.parametrize("listing", [True, False])
def test_a_request_that_runs_while_it_is_described_is_not_shown_as_waiting(
    bench, limited, desk, monkeypatch, listing
):
    token = limited(approve_when=["always"])
    assert bench.send(token) == ASK
    request_id, describe = approve_only_request(bench, desk).request_id, in_ledger._described_each

    def run_first(*given):
        assert bench.send(token) == "ran"
        return describe(*given)

    monkeypatch.setattr(in_ledger, "_described_each", run_first)
    if listing:
        assert desk.pending() == []
    else:
        with pytest.raises(pfc.InputError, match="has run"):
            desk.request(request_id)
