"""Notes stay few enough to read."""

import pfc
from tests.conformance.builder import Story


def refusing(*reasons):
    story = Story()
    token = story.token()
    for reason in reasons:
        story.call(token, refused=[reason])
    return story


def test_refusals_with_the_same_unconfirmed_reason_share_a_note(tmp_path):
    story = refusing("AUTHORIZATION_DENIED", "TOKEN_EXPIRED", "AUTHORIZATION_DENIED")
    assert pfc.verify_ledger(story.write(tmp_path)).notes == [
        "2 refusals, the first at entry 6, give 'AUTHORIZATION_DENIED', which the replay cannot confirm",
        "The refusal at entry 7 gives 'TOKEN_EXPIRED', which the replay cannot confirm",
    ]


def test_reasons_past_those_that_are_grouped_are_still_noted(tmp_path, monkeypatch):
    monkeypatch.setattr("pfc.verify.ledger.MAX_LISTED_FINDINGS", 1)
    report = pfc.verify_ledger(refusing("A", "B", "B", "A").write(tmp_path))
    assert [note.partition(", which")[0] for note in report.notes] == [
        "The refusal at entry 7 gives 'B'",
        "The refusal at entry 8 gives 'B'",
        "2 refusals, the first at entry 6, give 'A'",
    ]
