"""What the conformance suite cannot pin: notes, counts, and the inputs that leave no verdict."""

import pytest

import pfc
from pfc.demo.forgery import jsonl
from pfc.errors import InputError, NewerFormatError
from pfc.format.canonical import ZERO_HASH
from pfc.limits import MAX_LEDGER_LINE_BYTES
from tests.conformance.builder import READ, WRITE, Story
from tests.conformance.cases import private, silence
from tests.conformance.cases.terms import token_with

_STALE = "2025-12-31T00:00:00.000Z"


def audit(story, folder, **options):
    return pfc.verify_ledger(story.write(folder), payloads=folder / "payloads.jsonl", **options)


@pytest.mark.parametrize(
    ("edits", "code", "rule"),
    [
        ({"root.receiptId": "har_other"}, "CHAIN_INTEGRITY_VIOLATION", "B1"),
        ({"root.receiptHash": ZERO_HASH}, "PARENT_HASH_MISMATCH", "B2"),
        ({"delegation.tokenHash": ZERO_HASH}, "PARENT_HASH_MISMATCH", "B3"),
        ({"verification.ledgerHead.capturedAt": _STALE}, "FRESHNESS_VIOLATION", "B16"),
        ({"verification.policyHash": ZERO_HASH}, "POLICY_NOT_FOUND", "A2"),
        ({"verification.ledgerHead.headHash": ZERO_HASH}, "FRESHNESS_VIOLATION", "A3"),
        ({"issuedAt": "2026-01-01T00:45:00.000Z"}, "TOKEN_EXPIRED", "A4"),
        ({"extensions.onlyOnTuesdays": True}, "UNKNOWN_EXTENSION", "X1"),
        ({"extensions.retryOf": "bnd_other"}, "INVALID_RETRY", "X5"),
        ({"extensions.approvals": ["ans_other"]}, "INVALID_APPROVAL", "P1"),
    ],
)
def test_a_good_call_refused_on_the_gateways_own_statement_is_noted(tmp_path, edits, code, rule):
    story = Story()
    story.call(refused=[code], edits=edits)
    report = audit(story, tmp_path)
    assert report.ok
    assert report.notes == [
        f"The refusal at entry 6 gives '{code}', but the gateway's own statements break rule {rule}"
    ]


@pytest.mark.parametrize(
    ("script", "doubts"),
    [
        (silence.q1_refusal_overstates_the_amount, ["break rule Q1"]),
        (silence.q2_refusal_hides_the_amount, ["an amount that was not disclosed"]),
        pytest.param(private.z2_refusal_with_a_proof, ["break rule Z2"], marks=pytest.mark.slow),
        (silence.p2_refusal_ignores_the_approval, ["the replay cannot confirm"]),
        (silence.a6_refusal_withheld, []),
    ],
)
def test_only_a_doubtful_refusal_is_noted(tmp_path, script, doubts):
    script(story := Story())
    notes = audit(story, tmp_path).notes
    assert all(note.endswith(doubt) for note, doubt in zip(notes, doubts, strict=True))


def test_withheld_calls_are_counted_once_a_payload_file_is_given(tmp_path):
    story = Story()
    for _ in range(3):
        story.result()
    del story.payloads[1:]
    counts = {gap.id: gap.calls for gap in audit(story, tmp_path).gaps if gap.calls}
    assert counts == {"undisclosed-arguments": 2, "undisclosed-result": 3}
    assert not any(gap.calls for gap in pfc.verify_ledger(tmp_path / "ledger.jsonl").gaps)


@pytest.mark.parametrize(
    "line", [b" " * MAX_LEDGER_LINE_BYTES + b"{}" * 9, b"[" * 200 + b"]" * 200], ids=["long", "deep"]
)
def test_a_line_past_a_limit_hides_no_violation(tmp_path, line):
    story = Story()
    story.call(tool=WRITE)
    path = story.write(tmp_path)
    path.write_bytes(path.read_bytes() + line + b"\n")
    report = pfc.verify_ledger(path)
    assert {violation.rule for violation in report.violations} == {"B14", "B15"}
    assert any("not read: line 8" in text for text in report.not_established)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"receiptId": "a", "format": "pfc-payloads/2"}', "newer pfc"),
        (b"[" * 200 + b"]" * 200, "nests deeper"),
    ],
    ids=["newer", "deep"],
)
def test_a_payload_line_that_cannot_be_judged_hides_no_violation_and_gives_no_pass(tmp_path, line, cause):
    def audited(**options):
        story.attachments["payloads.jsonl"] = line + b"\n" + jsonl(story.payloads)
        return audit(story, tmp_path, **options)

    story = Story()
    token = token_with(story, args=["n <= 1"])
    for _ in range(2):
        with pytest.raises(InputError, match=f"line 1: .*{cause}"):
            audited(state=tmp_path / "state")
    story.call(token, READ, {"n": 2})
    report = audited()
    assert [violation.rule for violation in report.violations] == ["K3"]
    assert "unreadable-payloads" in {gap.id for gap in report.gaps}


def test_an_unread_rest_is_neither_a_cut_nor_a_pass(tmp_path):
    story = Story()
    good, bad = story.call(), story.call(tool=WRITE)
    story.append("TELEPORT", "there", {})
    story.attachments["held"] = str(story.checkpoint()).encode()
    held = [tmp_path / "held"]
    for _ in range(2):
        report = audit(story, tmp_path, checkpoints=held, state=tmp_path / "state")
        assert [violation.rule for violation in report.violations] == ["B14", "B15"]
    assert pfc.verify_receipt(tmp_path / "ledger.jsonl", bad["receiptId"]).violation
    with pytest.raises(NewerFormatError, match="no verdict"):
        pfc.verify_receipt(tmp_path / "ledger.jsonl", good["receiptId"])


def test_an_unread_rest_with_no_violation_before_it_leaves_no_verdict(tmp_path):
    story = Story()
    story.append("TELEPORT", "there", {})
    with pytest.raises(InputError, match="newer pfc"):
        audit(story, tmp_path)
