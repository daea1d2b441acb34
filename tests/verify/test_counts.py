"""What a ledger's report counts, and when it gives a note."""

import pytest

import pfc
from pfc.errors import InputError
from pfc.format.canonical import ZERO_HASH
from pfc.format.keys import GOVERNANCE
from pfc.format.times import SECOND
from pfc.home import APPROVER, GATEWAY
from pfc.tlog.checkpoint import Checkpoint
from pfc.verify.rules.checkpoints import log_key
from pfc.verify.rules.history import SeenCase, begins_as_seen_before
from tests.conformance.builder import READ, WRITE, Story
from tests.conformance.cases import consent, terms
from tests.verify.replayed import Replayed


@pytest.fixture
def audit(tmp_path):
    def run(story, *checkpoints, payloads=False):
        story.attachments["held"] = "".join(map(str, checkpoints)).encode()
        return pfc.verify_ledger(
            story.write(tmp_path),
            trust=tmp_path / "trust.json",
            checkpoints=[tmp_path / "held"] if checkpoints else [],
            payloads=tmp_path / "payloads.jsonl" if payloads else None,
        )

    return run


def calls_by_gap(report):
    return {gap.id: gap.calls for gap in report.gaps if gap.calls}


@pytest.mark.parametrize(("calls", "more"), [(10, []), (11, ["1"]), (12, ["2"])])
def test_ten_open_calls_are_named_and_the_rest_counted(audit, calls, more):
    token = (story := Story()).token()
    ids = [story.call(token)["receiptId"] for _ in range(calls)]
    report = audit(story)
    assert report.outcome_unknown == calls
    for entry, (name, note) in enumerate(zip(ids[:10], report.notes[:10], strict=True), 6):
        assert f"'{name}' at entry {entry} " in note
    assert [note.split()[0] for note in report.notes[10:]] == more


def test_a_retry_and_an_answered_call_are_not_open(audit):
    story = Story()
    story.result(first := story.call(idempotency_key="k"))
    story.retry(first)
    report = audit(story)
    assert (report.outcome_unknown, report.notes) == (0, [])


def test_a_result_that_outlived_its_key_leaves_the_outcome_unknown(audit):
    token = (story := Story()).token()
    calls = [story.call(token) for _ in range(3)]
    story.revoke_key(GATEWAY)
    for call in calls[:2]:
        story.result(call)
    report = audit(story)
    assert (report.ok, report.outcome_unknown, report.note_count) == (True, 3, 3)
    assert report.notes[0].startswith("The result at entry 10 ")


def test_a_result_with_a_violation_is_not_counted_as_unknown(audit):
    (story := Story()).result(edits={"observedRequest.target": WRITE})
    report = audit(story)
    assert (report.violation_count, report.outcome_unknown, report.notes) == (1, 0, [])


def test_only_an_entry_that_sets_the_time_back_is_noted(audit):
    story = Story()
    story.wait(2000)
    story.register("early")
    story.register("at the same time")
    story.wait(-1000)
    story.register("late", by=GOVERNANCE)
    assert audit(story).notes == [
        f"Entry 6 sets the ledger's time back from {story.time(1000)} to {story.time()}"
    ]


@pytest.mark.parametrize(("is_given", "is_withheld", "notes"), [(1, 1, 1), (1, 0, 0), (0, 1, 0)])
def test_a_refusal_for_an_amount_is_noted_if_its_payload_is_withheld(audit, is_given, is_withheld, notes):
    token = terms.token_with(story := Story(), budgets=["sum amount <= 10"])
    spent = {"spent": [{"field": ["amount"], "amount": "11"}]}
    story.call(token, READ, {"amount": 11}, extensions=spent, refused=["BUDGET_EXCEEDED"])
    del story.payloads[:is_withheld]
    assert audit(story, payloads=is_given).note_count == notes


def test_the_lists_stop_at_their_limit_and_the_counts_go_on(audit, monkeypatch):
    for module in ("report", "ledger"):
        monkeypatch.setattr(f"pfc.verify.{module}.MAX_LISTED_FINDINGS", 2)
    token = (story := Story()).token()
    for number in range(3):
        story.call(token)
        story.register(f"agent-{number}", by=GATEWAY)
    report = audit(story)
    assert (len(report.violations), report.violation_count) == (2, 3)
    assert (len(report.notes), report.note_count) == (2, 3)
    assert len(Replayed(story).receipt(token["tokenId"]).errors) == 2


def test_each_signer_is_named_once_up_to_the_limit(audit, monkeypatch):
    monkeypatch.setattr("pfc.verify.ledger.MAX_LISTED_FINDINGS", 2)
    token, _ = consent.approved(story := Story())
    consent._answer(story, token, "DENIAL", by=GOVERNANCE)
    for name in ("owner", "second", "third"):
        story.root(edits={"authority.grantedBy": f"human:{name}"})
    stated = audit(story).to_json()
    assert [each["name"] for each in stated["grantedBy"]] == ["human:owner", "human:second"]
    assert [each["name"] for each in stated["approvedBy"]] == [APPROVER]


def test_an_inherited_failure_is_reported_at_each_heir_but_a_result(audit):
    token = (story := Story()).token(story.root(tamper={"maxUses": 9}))
    story.result(call := story.call(token))
    found = [(each.line, each.sequence_number, each.artifact_id) for each in audit(story).violations]
    assert found[1:] == [(6, 5, token["tokenId"]), (7, 6, call["receiptId"])]


def test_a_fault_of_the_ledger_names_its_line_in_a_receipts_verdict(tmp_path):
    token = (story := Story()).token()
    story.register("agent", by=GATEWAY)
    [error] = pfc.verify_receipt(story.write(tmp_path), token["tokenId"]).errors
    assert error.message.startswith("line 7: ")


def test_erased_calls_move_to_the_gaps_of_erasure(audit):
    story = Story()
    calls = [story.call() for _ in range(4)]
    for call in calls:
        story.result(call)
    for erased in (calls[:2], calls[2:3]):
        story.act("ERASURE", "payloads", {"calls": [call["receiptId"] for call in erased], "reason": ""})
    story.payloads.clear()
    report = audit(story, payloads=True)
    assert (report.erased_calls, report.note_count) == (3, 2)
    assert calls_by_gap(report) == {
        "undisclosed-arguments": 1,
        "undisclosed-result": 1,
        "erased-arguments": 3,
        "erased-result": 3,
    }


def test_calls_that_witnesses_saw_too_late_or_never_are_counted(audit):
    story, held = Story(), []
    for _ in range(2):
        token = story.token(lasts=SECOND)
        for _ in range(2):
            story.result(story.call(token))
        story.result()
        story.wait(2000)
        held.append(story.cosigned())
    story.result()
    assert calls_by_gap(audit(story, *held)) == {"own-clock": 5}


@pytest.mark.parametrize(("milliseconds", "is_noted"), [(0, False), (1, True)])
def test_more_than_a_minute_without_a_witness_is_noted(audit, milliseconds, is_noted):
    story = Story()
    held = [story.cosigned()]
    story.wait(1000 - milliseconds)
    story.root()
    story.wait(5000)
    story.root()
    held.append(story.cosigned(55 if milliseconds else 54))
    story.wait(60_000)
    story.root()
    held.append(story.cosigned())
    notes = [note for note in audit(story, *held).notes if "complete through" not in note]
    assert ["entries 4 to 5 went unseen for up to 0:01:00," in note for note in notes] == [True] * is_noted


@pytest.mark.parametrize(("later", "notes"), [(0, []), (1, ["saw entry 4 or later"])])
def test_a_checkpoints_notes_say_how_far_it_reaches(audit, later, notes):
    checkpoint = (story := Story()).cosigned()
    for _ in range(later):
        story.root()
    complete, *others = audit(story, checkpoint).notes
    assert complete.startswith("The ledger is complete through entry 3, by a checkpoint that 1 witness had")
    assert f"; {later} entr" in complete
    assert all(note.endswith(end) for note, end in zip(others, notes, strict=True))


def test_a_witness_that_cosigned_nothing_is_noted(audit):
    (story := Story()).trust_witness()
    del story.entries[1:]
    assert audit(story).notes == ["Nothing shows that witness 'example.org/witness' saw entry 0 or later"]


def test_a_checkpoint_of_no_entries_gives_no_verdict(audit):
    story = Story()
    with pytest.raises(InputError, match="covers no entries"):
        audit(story, Checkpoint.sign(story.settings.origin, 0, bytes(32), story.keys[GATEWAY]))


def test_a_cut_says_where_the_ledger_ends(audit):
    (story := Story()).root()
    checkpoint = story.checkpoint()
    story.entries.pop()
    [violation] = audit(story, checkpoint).violations
    assert "checkpoint of 5 entries covers more than the ledger, which ends at entry 3:" in violation.message


@pytest.mark.parametrize(("matched", "span"), [(4, "4 to 5"), (6, "0 to 5")])
def test_a_fork_lies_past_the_last_smaller_checkpoint_that_matches(audit, matched, span):
    story, held = Story(), {}
    for size in (4, 5, 6):
        held[size] = story.checkpoint()
        story.root()
    forked = Checkpoint.sign(story.settings.origin, 6, bytes(32), story.keys[GATEWAY])
    [violation] = audit(story, held[matched], forked).violations
    assert violation.message.endswith(f"within entries {span}")


def test_backdated_entries_are_listed_up_to_the_limit(audit, monkeypatch):
    monkeypatch.setattr("pfc.verify.coverage.MAX_LISTED_FINDINGS", 1)
    story, held = Story(), []
    for seconds_later in (100, 101):
        held.append(story.cosigned(seconds_later))
        story.root()
    assert [violation.sequence_number for violation in audit(story, *held).violations] == [4]


def test_each_refusal_is_counted(audit):
    token = (story := Story()).token()
    for _ in range(2):
        story.call(token, WRITE, refused=["TARGET_NOT_PERMITTED"])
    assert audit(story).blocked == 2


def test_a_refusal_is_doubted_for_an_approval_that_it_names_and_the_state_has_dropped(audit, monkeypatch):
    monkeypatch.setattr("pfc.verify.approvals.MAX_TERMS", 1)
    token, approval = consent.approved(story := Story())
    consent._answer(story, token, by=GOVERNANCE)
    story.call(token, extensions={"approvals": [approval]}, refused=["APPROVAL_REQUIRED"])
    assert audit(story).note_count == 1


def test_an_origin_that_cannot_name_a_checkpoint_is_refused():
    with pytest.raises(InputError, match="The origin 'a b' cannot"):
        log_key("a b", bytes(32))


@pytest.mark.parametrize("entries", [4, 5], ids=["replaced", "cut"])
def test_a_ledger_that_lost_what_was_seen_is_not_intact(entries):
    seen = SeenCase(Replayed(Story()).state, entries, ZERO_HASH)
    [(code, message)] = begins_as_seen_before(seen)
    assert code == "CHAIN_INTEGRITY_VIOLATION"
    assert message.startswith(f"an earlier audit saw {entries} entries, and ")
    assert message.endswith("or replaced")


def test_a_call_that_was_audited_before_any_checkpoint_came_is_still_held_to_the_witness(tmp_path):
    (story := Story()).trust_witness()
    story.result(story.call(story.token(lasts=SECOND)))
    options = {"trust": tmp_path / "trust.json", "state": tmp_path / "state"}
    pfc.verify_ledger(story.write(tmp_path), **options)
    story.root()
    story.attachments["held"] = str(story.cosigned(1)).encode()
    report = pfc.verify_ledger(story.write(tmp_path), checkpoints=[tmp_path / "held"], **options)
    assert calls_by_gap(report) == {"own-clock": 1}
