"""Private calls in bundles, and openings in the hands of an auditor."""

import json
import shutil

import pytest

import pfc
from pfc.demo.private import grant_privately
from pfc.verify.gaps import UNOPENED_CALL, UNOPENED_POLICY
from tests.conformance.builder import Story
from tests.conformance.cases import private as cases
from tests.evidence.support import exported, found, mentions, trust_of
from tests.policy.support import boundaries, pay, refusal, rewrite
from tests.policy.test_frozen import FROZEN


@pytest.mark.parametrize(
    ("script", "failure"),
    [
        (cases.z2_no_proof, ("Z2", "PROOF_MISSING")),
        (cases.z2_retry_of_a_call_with_no_proof, ("Z2", "PROOF_MISSING")),
        (cases.z3_above_the_threshold_unapproved, ("Z3", "INVALID_PROOF")),
        (cases.z3_transplanted_proof, ("Z3", "INVALID_PROOF")),
        (cases.z5_approver_key_revoked, ("Z5", "ISSUER_KEY_REVOKED")),
    ],
)
def test_a_bundle_shows_a_gateway_that_lied(script, failure, tmp_path):
    story = Story()
    verdict = pfc.verify_bundle(exported(story, tmp_path, script(story)), trust_of(story))
    assert (verdict.violation, set(found(verdict.errors))) == (True, {failure})


@pytest.mark.parametrize("kind", ["call", "result", "retry"])
def test_a_verdict_from_the_index_checks_the_proof_that_indexing_skipped(kind, cli, tmp_path):
    story = Story()
    private = cases.Private(story)
    token = private.token()
    call = private.call(token, 8000, private.proof(token, 8000), "once")
    subjects = {"call": call, "result": story.result(call)}
    subjects["retry"] = private.call(token, 8000, None, "once", retryOf=call["receiptId"])
    ledger, subject = story.write(tmp_path), subjects[kind]["receiptId"]
    indexed, replayed = (
        cli("explain", subject, "--json", *source).json
        for source in (["--home", tmp_path], ["--ledger", ledger])
    )
    assert not indexed["verdict"]["authorizedAtExecution"]
    assert (indexed["verdict"]["errors"], indexed["chain"]) == (
        replayed["verdict"]["errors"],
        replayed["chain"],
    )


def test_no_bundle_is_made_that_would_hide_a_repeated_nullifier(tmp_path):
    story = Story()
    with pytest.raises(pfc.LedgerError, match="NULLIFIER_ALREADY_USED"):
        exported(story, tmp_path, cases.z4_approval_used_twice(story))


def test_a_milder_commitment_shows_once_the_call_is_opened(tmp_path):
    story = Story()
    call = cases.z6_milder_call_committed(story)
    closed, opened = (
        pfc.verify_bundle(exported(story, tmp_path, call, disclose=each), trust_of(story))
        for each in (False, True)
    )
    assert closed.valid
    assert all(
        mentions(closed.not_established, gap)
        for gap in (UNOPENED_CALL.text, UNOPENED_POLICY.text, "nullifier")
    )
    assert (opened.violation, found(opened.errors)) == (True, [("Z6", "OPENING_MISMATCH")])


def test_each_opening_shows_what_was_asked_for_and_no_more(home, gateway, token, cli, tmp_path):
    receipt_id = gateway.call(token, pay(2750)).receipt_id
    gateway.call(token, pay(1))

    def opened(name, *subject):
        assert cli("policy", "open", *subject, "-o", tmp_path / name).status == 0
        shown = cli(
            "policy", "verify", tmp_path / name, home.ledger_path, "--trust", home.trust_path, "--json"
        )
        assert shown.status == 0, shown
        return (tmp_path / name).read_text(), shown.json

    text, shown = opened("amount", receipt_id, "--field", "amount")
    assert shown["opened"] == {"amount": "2750"}
    assert not any(word in text for word in ("payments", "registry", "office", "salt"))
    assert mentions(shown["notEstablished"], UNOPENED_CALL.text)
    _, shown = opened("call", receipt_id)
    assert (shown["arguments"], shown["opened"]["approved"]) == (pay(2750).arguments, "0")
    assert shown["fields"] == {"amount": "amount"}
    assert not mentions(shown["notEstablished"], UNOPENED_CALL.text)
    assert mentions(shown["notEstablished"], UNOPENED_POLICY.text)
    text, shown = opened("policy", token)
    assert shown["policy"]["rule"][2] == {"tool": "payments.transfer", "max": 5000, "threshold": 4000}
    assert ("secret" in text, shown["approverKeyId"]) == (False, home.key("approver").key_id)
    assert not mentions(shown["notEstablished"], UNOPENED_POLICY.text)

    for complaint, *subject in [
        ("already exists", token),
        ("no field", receipt_id, "--field", "colour"),
        ("name a call's receipt", token, "--field", "amount"),
        ("no commitments", refusal(gateway, token, pay(8000)).receipt_id),
        ("neither a grant", "unknown"),
    ]:
        ran = cli("policy", "open", *subject, "-o", tmp_path / "policy")
        assert (ran.status, complaint in ran.err) == (2, True), ran


def test_an_amount_that_the_policy_never_read_is_not_shown_as_0(home, gateway, cli, tmp_path):
    token = grant_privately(home, '[[rule]]\ntool = "payments.transfer"')
    receipt_id = gateway.call(token, pay(8000)).receipt_id

    def opened(name, *fields):
        cli("policy", "open", receipt_id, *fields, "-o", tmp_path / name)
        return cli("policy", "verify", tmp_path / name, home.ledger_path, "--json").json

    assert mentions(opened("alone", "--field", "amount")["notEstablished"], "no mapped amount commits to 0")
    assert opened("whole")["opened"]["amount"] is None


def test_a_true_opening_does_not_pass_a_ledger_with_a_false_proof(cli, tmp_path):
    story = Story()
    private = cases.Private(story)
    private.pay(1)
    (tmp_path / "opening").write_text(json.dumps(story.payloads[0]))
    private.pay(8000)
    ran = cli("policy", "verify", tmp_path / "opening", story.write(tmp_path))
    assert (ran.status, "is true" in ran.out, "the ledger has 1 violation" in ran.out) == (1, True, True), ran


def test_an_opened_policy_is_not_listed_as_unknown_beside_a_bundle(cli, monkeypatch):
    monkeypatch.chdir(FROZEN)
    shown = cli(
        "policy", "verify", "policy-opening.json", "bundle.json", "--trust", "trust.json", "--json"
    ).json
    assert (shown["ok"], mentions(shown["notEstablished"], UNOPENED_POLICY.text)) == (True, False)
    ids = [gap["id"] for gap in shown["gaps"]]
    assert ("unopened-policy" in ids, "unseen-revocations" in ids) == (False, True)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("amount.jsonl", lambda each: each["opening"]["opened"]["amount"].update(value="275")),
        ("amount.jsonl", lambda each: each["opening"].update(opened={})),
        ("amount.jsonl", lambda each: each.update(payload={"salt": "", "arguments": {}})),
        ("amount.jsonl", lambda each: each.update(receiptId=boundaries(pfc.Home(FROZEN))[-1]["receiptId"])),
        ("policy-opening.json", lambda each: each["policy"]["rule"][2].update(max=4999)),
        ("policy-opening.json", lambda each: each["policy"]["rule"].pop(1)),
        (
            "policy-opening.json",
            lambda each: each["policy"]["fields"]["payments.transfer"].update(amount="fee"),
        ),
    ],
)
def test_a_false_opening_shows_nothing(name, change, cli, tmp_path):
    rewrite(path := shutil.copyfile(FROZEN / name, tmp_path / name), change)
    ran = cli("policy", "verify", path, FROZEN / "ledger.jsonl")
    assert (ran.status, ran.out.startswith("FALSE")) == (1, True), ran
