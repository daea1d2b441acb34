"""Bundles of calls under constraints, budgets, approvals and holder proofs."""

import json
from dataclasses import replace

import pytest

import pfc
from pfc.demo.forgery import jsonl, read_jsonl
from pfc.demo.private import grant_privately
from pfc.format.times import parse_time
from pfc.policy.approvals import PROOF_SECONDS
from pfc.verify.gaps import OWN_CLOCK, UNSEEN_AMOUNT, UNSEEN_ARGUMENTS
from tests.conformance.builder import Story
from tests.evidence.support import WITNESSES, assembled, audited, checkpoint_of, found, mentions, trust_of
from tests.policy.support import Office, pay


class Payments:
    name = "bank"

    def execute(self, call):
        return "paid"


def payment(amount):
    return pfc.Call("bank", "pay", arguments={"amount": amount})


@pytest.fixture
def granted(home, cli):
    assert cli("key", "register", "agent").status == 0
    return lambda *options: cli("grant", "--tool", "bank:pay", *options, "--json").json["tokenId"]


@pytest.fixture
def send(home):
    """Makes a call, and gives the id of its receipt whether it was allowed or not."""
    with home.gateway([Payments()]) as gateway:

        def run(token, call):
            try:
                return gateway.call(token, call).receipt_id
            except pfc.CallRefusedError as refusal:
                return refusal.receipt_id

        yield run


@pytest.fixture
def judged(home, cli, tmp_path):
    def export_and_verify(receipt_id, *options):
        ran = cli("export", receipt_id, "-o", tmp_path / "bundle", *options)
        assert ran.status == 0, ran
        return pfc.verify_bundle((tmp_path / "bundle").read_bytes(), home.trust())

    return export_and_verify


def signed(home, token, call):
    return pfc.Holder(home.key("agent"), home.trust().origin, token).sign(call)


def liar(home, token):
    """The home's gateway gone bad, and the token as the ledger has it."""
    entries = read_jsonl(home.ledger_path)
    story = Story.going_on_from(entries, {"gateway": home.key("gateway")})
    return story, next(entry["payload"] for entry in entries if entry["refId"] == token)


def codes(verdict):
    return [error.code for error in verdict.errors]


def test_approvals_and_the_holder_key_travel_with_the_call(home, granted, send, judged, cli, tmp_path):
    token = granted("--require-approval", "--holder", "agent")
    other = send(token, signed(home, token, payment(1)))
    asked = send(token, signed(home, token, payment(2)))
    for request in (other, asked):
        cli("approve", request, "--yes")
    verdict = judged(send(token, signed(home, token, payment(2))))
    assert verdict.valid
    assert mentions(verdict.chain[2].summary, "with the approval of approver")
    text = (tmp_path / "bundle").read_text("utf-8")
    assert other not in text
    assert [entry["payload"].get("artifactType") for entry in json.loads(text)["entries"]].count(
        "BoundaryReceipt"
    ) == 1


@pytest.mark.parametrize(("seen_after_minutes", "in_doubt"), [(14, False), (16, True)])
def test_witnesses_must_see_a_call_before_its_approval_expires(
    home, granted, send, cli, tmp_path, seen_after_minutes, in_doubt
):
    token = granted("--require-approval")
    cli("approve", send(token, payment(1)), "--yes", "--ttl", "15m")
    call = {"receiptId": send(token, payment(1))}
    story, _ = liar(home, token)
    story.wait(seen_after_minutes * 60_000)
    bundle = json.loads(assembled(story, call)) | {"checkpoint": str(checkpoint_of(story, seen_by=WITNESSES))}
    verdict = pfc.verify_bundle(json.dumps(bundle), trust_of(story, WITNESSES, 2))
    assert (verdict.valid, OWN_CLOCK.text in verdict.not_established) == (True, in_doubt)
    seen = checkpoint_of(story, seen_by=WITNESSES)
    report = audited(story, tmp_path / "audit", seen, trust=trust_of(story, WITNESSES, 2))
    assert (report.ok, mentions(report.not_established, OWN_CLOCK.text)) == (True, in_doubt)


def test_witnesses_must_see_a_private_call_before_its_proof_lapses(home, tmp_path):
    token = grant_privately(home)
    with home.gateway([Office()]) as gateway:
        gateway.call(token, pay(10))
    story, _ = liar(home, token)
    story.now = parse_time(story.entries[-2]["payload"]["issuedAt"])
    prompt = checkpoint_of(story, seen_by=WITNESSES)
    story.wait(PROOF_SECONDS * 1000)
    for seen, in_doubt in [(prompt, False), (checkpoint_of(story, seen_by=WITNESSES), True)]:
        report = audited(story, tmp_path / "audit", seen, trust=trust_of(story, WITNESSES, 2))
        assert (report.ok, mentions(report.not_established, OWN_CLOCK.text)) == (True, in_doubt)


def test_constraints_and_amounts_are_established_by_a_disclosure(granted, send, judged):
    token = granted("--arg", "amount <= 10", "--budget", "sum amount <= 20")
    call = replace(payment(3), idempotency_key="once")
    for receipt in (send(token, call), send(token, call)):
        assert {UNSEEN_ARGUMENTS.text, UNSEEN_AMOUNT.text} <= set(judged(receipt).not_established)
        verdict = judged(receipt, "--disclose")
        assert (verdict.valid, mentions(verdict.not_established, "not disclosed")) == (True, False)
        assert mentions(verdict.not_established, "no budget or use limit was exceeded")


def test_each_refusal_under_terms_exports_with_its_own_reason(home, granted, send, judged, cli):
    token = granted("--arg", "amount <= 10", "--max-calls", 1, "--approve-when", "amount > 5")
    refusals = {"CONSTRAINT_VIOLATED": send(granted("--arg", "amount <= 10"), payment(11))}
    refusals["CALLER_NOT_AUTHENTICATED"] = send(granted("--holder", "agent"), payment(1))
    refusals["APPROVAL_REQUIRED"] = send(token, payment(6))
    cli("deny", refusals["APPROVAL_REQUIRED"])
    refusals["APPROVAL_DENIED"] = send(token, payment(6))
    send(token, payment(1))
    refusals["BUDGET_EXCEEDED"] = send(token, payment(1))
    for code, receipt in refusals.items():
        for options in ([], ["--disclose"]):
            verdict = judged(receipt, *options)
            assert (codes(verdict), verdict.violation) == ([code], False)


@pytest.mark.parametrize(
    ("option", "failure"),
    [
        (["--require-approval"], ("P2", "APPROVAL_REQUIRED")),
        (["--holder", "agent"], ("P3", "CALLER_NOT_AUTHENTICATED")),
    ],
)
def test_a_gateway_cannot_stand_in_for_an_approver_or_a_holder(home, granted, option, failure):
    story, token = liar(home, granted(*option))
    verdict = pfc.verify_bundle(assembled(story, story.call(token, "bank:pay")), home.trust())
    assert (verdict.violation, found(verdict.errors)) == (True, [failure])


def test_a_broken_constraint_shows_only_in_a_disclosure(home, granted, judged):
    story, token = liar(home, granted("--arg", "amount <= 10"))
    call = story.call(token, "bank:pay", {"amount": 11})
    home.ledger_path.write_bytes(jsonl(story.entries))
    home.payloads_path.write_bytes(jsonl(story.payloads))
    verdict = judged(call["receiptId"])
    assert (verdict.valid, UNSEEN_ARGUMENTS.text in verdict.not_established) == (True, True)
    verdict = judged(call["receiptId"], "--disclose")
    assert (verdict.violation, found(verdict.errors)) == (True, [("K3", "CONSTRAINT_VIOLATED")])


def test_a_budget_is_left_to_the_ledger(home, granted, cli, tmp_path):
    story, token = liar(home, granted("--max-calls", 1))
    story.call(token, "bank:pay")
    second = story.call(token, "bank:pay")
    verdict = pfc.verify_bundle(assembled(story, second, without=[story.tip.sequence - 1]), home.trust())
    assert (verdict.valid, mentions(verdict.not_established, "no budget")) == (True, True)
    home.ledger_path.write_bytes(jsonl(story.entries))
    assert found(pfc.verify_ledger(home.ledger_path).violations) == [("Q2", "BUDGET_EXCEEDED")]
    assert "A bundle would hide" in cli("export", second["receiptId"], "-o", tmp_path / "bundle").err


@pytest.mark.parametrize(
    ("owner", "code"), [("approver", "APPROVAL_REQUIRED"), ("agent", "CALLER_NOT_AUTHENTICATED")]
)
def test_a_stolen_approver_or_holder_key_serves_until_it_is_revoked(
    home, granted, send, judged, cli, owner, code
):
    token = granted("--require-approval", "--holder", "agent")
    for amount in (1, 2):
        cli("approve", send(token, signed(home, token, payment(amount))), "--yes")
    before = send(token, signed(home, token, payment(1)))
    assert cli("key", "revoke", home.key(owner).key_id).status == 0
    assert codes(judged(send(token, signed(home, token, payment(2))))) == [code]
    assert judged(before).valid
