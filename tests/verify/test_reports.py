"""The parts of a verdict that the conformance suite leaves out: places, counts and summaries."""

import json

from pfc.format.trust import Trust
from pfc.verify import verify_bundle
from tests.conformance.builder import WRITE, Story
from tests.conformance.cases import bundles
from tests.verify.replayed import Replayed


def test_a_violation_names_its_entry():
    story = Story()
    story.call(tool=WRITE)
    assert {violation.sequence_number for violation in Replayed(story).report.violations} == {6}


def test_every_doubted_refusal_is_counted_even_past_the_limit(monkeypatch):
    monkeypatch.setattr("pfc.verify.ledger.MAX_LISTED_FINDINGS", 1)
    story = Story()
    token = story.token()
    for reason in ("ONE", "TWO", "THREE"):
        story.call(token, refused=[reason])
    report = Replayed(story).report
    assert report.note_count == len(report.notes) == 4  # One is about the checkpoint.
    assert "The refusal at entry 8 gives 'THREE', which the replay cannot confirm" in report.notes


def test_a_bundle_says_that_its_call_was_allowed():
    call = (story := Story()).call()
    [link] = [link for link in Replayed(story).bundle(call["receiptId"]).chain if link.kind == "call"]
    assert link.summary[0] == "gateway allowed read.call on files:read"


def test_a_bundle_that_lacks_its_call_still_names_it():
    bundle = bundles.e1_call_left_out(story := Story())
    assert (
        verify_bundle(json.dumps(bundle), Trust.model_validate(story.trust)).receipt_id == bundle["receiptId"]
    )
