"""An approver is told what they need to decide, and nothing that is untrue."""

import pytest

import pfc
from pfc.cli import approvals
from tests.conformance.credentials import FixedPerson
from tests.console.support import running
from tests.policy.support import pay, refusal


def asked(bench, token, arguments=None):
    assert bench.send(token, arguments) == "APPROVAL_REQUIRED"
    return bench.last.request_id


def test_a_denial_that_comes_while_the_approver_reads_stops_the_approval(
    bench, limited, desk, cli, monkeypatch
):
    token = limited(approve_when=["always"])
    request_id = asked(bench, token)
    with monkeypatch.context() as patch:
        patch.setattr(approvals, "confirm", lambda *_, **__: desk.deny(request_id, reason="Not today"))
        assert "Meanwhile this request was denied by approver" in cli("approve", request_id).err
    assert bench.send(token) == "APPROVAL_DENIED"
    assert "denied by approver" in cli("explain", request_id).out
    assert "Not today" in cli("approve", request_id, "--yes").err
    assert bench.send(token) == "ran"
    assert f"was allowed as {bench.last.receipt_id}" in cli("explain", request_id).out


def test_an_approval_that_overruled_a_denial_is_listed_until_it_is_withdrawn_or_used(bench, limited, desk):
    def listed():
        return [(each.request_id, each.needs) for each in desk.pending(approved=True)]

    token = limited(approve_when=["always"])
    request_id = asked(bench, token)
    for _ in range(2):
        desk.deny(request_id)
        assert listed() == []
        desk.approve(request_id)
        assert listed() == [(request_id, ())]
    assert bench.send(token) == "ran"
    assert listed() == []
    assert asked(bench, token) != request_id


def test_so_does_one_under_a_private_policy(home, gateway, token):
    request_id = refusal(gateway, token, pay(4500)).receipt_id
    with pfc.ApprovalDesk(home) as desk:
        desk.deny(request_id)
        with pytest.raises(pfc.InputError, match="Meanwhile"):
            desk.approve(request_id, denial_seen="")
        assert desk.approve(request_id, denial_seen=desk.request(request_id).denial.id).needs == ()


def test_no_pass_is_promised_that_the_budget_rules_out(bench, limited, cli):
    token = limited(approve_when=["n > 5"], budgets=["sum n <= 10"])
    request_id = asked(bench, token, {"n": 8})
    assert cli("pending", "--json").json[0]["exceeds"] == []
    assert bench.send(token, {"n": 3}) == "ran"
    ran = cli("approve", request_id, "--yes")
    assert "has 7 left" in ran.err
    assert "will be refused" in ran.out
    assert "passes once" not in ran.out


def test_an_approval_is_found_and_withdrawn_by_the_start_of_its_id(bench, limited, cli):
    token = limited(approve_when=["always"])
    request_id = asked(bench, token)
    assert cli("approve", request_id[:12], "--yes", "--json").json["requestId"] == request_id
    assert cli("pending", "--json").json == []
    assert "approved, and not yet run" in cli("pending", "--approved").out
    assert request_id in cli("deny", request_id[:12]).out
    assert bench.send(token) == "APPROVAL_DENIED"
    assert cli("explain", request_id[:12], "--json").json["id"] == request_id
    assert cli("revoke", token[:12], "--json").json["revoked"] == token


def test_a_start_that_two_ids_share_names_neither(bench, limited, cli, monkeypatch):
    token = limited(approve_when=["always"])
    for n in (1, 2):
        monkeypatch.setattr("pfc.gateway.request.new_id", lambda _, n=n: f"bnd_abcd{n}000")
        asked(bench, token, {"n": n})
    assert "2 ids start with bnd_abcd" in cli("approve", "bnd_abcd", "--yes").err


def test_a_quorum_says_how_many_are_missing(bench, limited, cli):
    for owner in "xyz":
        bench.register(owner)
    request_id = asked(bench, limited(approve_when=["always"], approvers=list("xyz"), quorum=2))
    assert "2 more signatures needed" in cli("pending").out
    assert "1 more signature needed, from y, z" in cli("approve", request_id, "--as", "x", "--yes").out


def test_the_console_reaches_every_request_and_names_who_answered(bench, limited, desk, monkeypatch):
    monkeypatch.setattr("pfc.console.approvals.PAGE_ROWS", 2)
    token = limited(approve_when=["always"])
    ids = [asked(bench, token, {"n": n}) for n in range(3)]
    with running(bench.home) as client:
        first = client.log_in().get("pending")
        last = client.get("pending", skip=first["next"])
        assert [row["requestId"] for row in first["rows"] + last["rows"]] == ids
        assert last["next"] is None
        desk.deny(ids[0], reason="No")
        assert "denied by approver" in client.post("approve", 400, id=ids[0], signer="approver")["error"]
        assert client.get("decisions")["rows"][0]["detail"] == "by approver (self-asserted): No"


def test_a_holder_that_could_approve_its_own_calls_is_pointed_out(bench, cli):
    bench.register("agent")
    grant = ("grant", "--tool", "t:a", "--require-approval", "--holder", "agent")
    assert "its own calls" in cli(*grant, "--approver", "agent").err
    assert "its own calls" not in cli(*grant).err


def test_the_console_can_stop_a_call_that_only_a_person_could_approve(bench):
    bench.home.add_person("finance", FixedPerson("finance").credential)
    token = bench.home.grant(["t:a"], require_approval=True, approvers=["finance"]).token_id
    request_id = asked(bench, token)
    with running(bench.home) as client:
        [row] = client.log_in().get("pending")["rows"]
        assert row["signers"] == []
        client.post("deny", id=request_id, signer=row["deniers"][0]["name"])
    assert bench.send(token) == "APPROVAL_DENIED"
