"""What an auditor who holds checkpoints can prove, and what stays open."""

import copy
import json
from dataclasses import replace

import pytest

import pfc
from pfc.audit.run import open_audit
from pfc.demo.forgery import jsonl
from pfc.errors import InputError
from pfc.format.times import SECOND
from pfc.tlog.checkpoint import Checkpoint
from pfc.verify.gaps import DATED_AHEAD, OPEN_TAIL, OWN_CLOCK
from tests.conformance.builder import HOUR, Story, fixed_key
from tests.evidence.support import WITNESSES, audited, checkpoint_of, cosigned, found, mentions, trust_of

ONE, TWO, THREE = WITNESSES
BROKEN = ("C2", "CHAIN_INTEGRITY_VIOLATION")
MINUTE_MS = 60_000


def test_without_a_checkpoint_a_cut_tail_passes_and_is_listed_as_open(story, tmp_path):
    story.revoke(story.token())
    del story.entries[-1]
    report = audited(story, tmp_path)
    assert report.ok
    assert OPEN_TAIL.text in report.not_established


def test_a_checkpoint_of_everything_fixes_the_tail(story, tmp_path):
    story.result()
    report = audited(story, tmp_path, checkpoint_of(story))
    assert report.ok
    assert report.notes == [
        "The ledger is complete through entry 7, by a checkpoint that 'gateway' alone signed; 0 entries lie past it"
    ]
    assert report.not_established == [OWN_CLOCK.text]


def test_entries_past_the_checkpoint_are_counted_and_stay_open(story, tmp_path):
    token = story.token()
    checkpoint = checkpoint_of(story)
    story.result(story.call(token))
    report = audited(story, tmp_path, checkpoint)
    assert report.ok
    assert mentions(report.notes, "complete through entry 5")
    assert mentions(report.not_established, "2 entries lie past")


def test_a_cut_tail_is_caught_at_any_length(story, tmp_path):
    story.revoke(story.token())
    checkpoint = checkpoint_of(story)
    while len(story.entries) > 1:
        del story.entries[-1]
        report = audited(story, tmp_path, checkpoint)
        assert not report.ok
        assert "covers more than the ledger" in report.violations[0].message
        assert not mentions(report.notes, "complete")


def test_a_deleted_revocation_is_caught_though_the_gateway_signs_the_rest_again(story, tmp_path):
    token = story.token()
    early = checkpoint_of(story)
    rewritten = copy.deepcopy(story)
    story.revoke(token)
    rewritten.result(rewritten.call(token))
    assert audited(rewritten, tmp_path, checkpoint_of(rewritten)).ok

    report = audited(rewritten, tmp_path, early, checkpoint_of(story), checkpoint_of(rewritten))
    assert found(report.violations) == [BROKEN]
    assert "within entries 6 to 6" in report.violations[0].message
    assert OPEN_TAIL.text in report.not_established


def test_an_edited_entry_that_keeps_its_hash_is_not_called_complete(story, tmp_path):
    story.result()
    checkpoint = checkpoint_of(story)
    story.entries[-1]["payload"]["outcome"] = "FAILURE"
    report = audited(story, tmp_path, checkpoint)
    assert not report.ok
    assert not mentions(report.notes, "complete")


@pytest.mark.parametrize("signer", ["orchestrator", "approver", "stranger"])
def test_only_the_gateway_and_governance_can_sign_a_checkpoint(story, tmp_path, signer):
    story.keys["stranger"] = fixed_key("stranger")
    assert found(audited(story, tmp_path, checkpoint_of(story, signer)).violations) == [("C1", "UNKNOWN_KEY")]
    assert audited(story, tmp_path, checkpoint_of(story, "governance-layer")).ok


def test_a_key_vouches_for_nothing_past_its_revocation_or_expiry(story, tmp_path):
    story.register("gateway", name="brief", lasts=SECOND)
    before = checkpoint_of(story)
    story.wait(1000)
    story.revoke_key("gateway")
    assert audited(story, tmp_path, before).ok
    for key, code in [("gateway", "ISSUER_KEY_REVOKED"), ("brief", "ISSUER_KEY_EXPIRED")]:
        assert found(audited(story, tmp_path, checkpoint_of(story, key)).violations) == [("C1", code)]


def test_an_altered_or_foreign_checkpoint_is_a_violation(story, tmp_path):
    altered = Checkpoint.parse(str(checkpoint_of(story)).replace("\n4\n", "\n3\n"))
    assert found(audited(story, tmp_path, altered).violations) == [("C1", "INVALID_SIGNATURE")]
    foreign = checkpoint_of(Story("example.com/other"))
    assert found(audited(story, tmp_path, foreign).violations) == [("C1", "TRUST_ROOT_MISMATCH")]


def test_a_replay_can_go_on_after_a_conclusion(story, tmp_path):
    path, early, known = story.write(tmp_path), checkpoint_of(story), len(story.entries)
    story.token()
    middle = checkpoint_of(story)
    story.token()
    with open_audit(path, checkpoints=[early, middle, checkpoint_of(story)]) as audit:
        audit.advance()
        assert found(audit.conclude().report.violations) == [BROKEN]
        with path.open("ab") as file:
            file.write(jsonl(story.entries[known:]))
        audit.advance()
        report = audit.conclude().report
    assert report.ok
    assert mentions(report.notes, "complete through entry 7")


def test_a_quorum_counts_each_listed_witness_once(story, tmp_path):
    trust = trust_of(story, [ONE, TWO], quorum=2)
    for seen_by in ([], [ONE], [ONE, ONE], [ONE, THREE]):
        report = audited(story, tmp_path, checkpoint_of(story, seen_by=seen_by), trust=trust)
        assert report.ok
        assert OPEN_TAIL.text in report.not_established
        assert mentions(report.not_established, "That witnesses saw the last 4 entries")
    report = audited(story, tmp_path, checkpoint_of(story, seen_by=[ONE, TWO]), trust=trust)
    assert (report.ok, report.not_established) == (True, [])


def test_a_checkpoint_without_a_quorum_still_catches_a_cut(story, tmp_path):
    story.token()
    checkpoint = checkpoint_of(story)
    del story.entries[-1]
    assert found(audited(story, tmp_path, checkpoint, trust=trust_of(story, [ONE], 1)).violations) == [BROKEN]


def test_a_forged_cosignature_is_a_violation(story, tmp_path):
    earlier = checkpoint_of(story, seen_by=[ONE])
    story.token()
    forged = checkpoint_of(story).with_signatures(earlier.note.lines_of(ONE.as_witness))
    report = audited(story, tmp_path, forged, trust=trust_of(story, [ONE], 1))
    assert found(report.violations) == [("C3", "INVALID_SIGNATURE")]


@pytest.mark.parametrize(("listed", "quorum"), [([ONE], 2), ([ONE, ONE], 2)])
def test_a_quorum_that_means_nothing_is_refused(story, tmp_path, listed, quorum):
    witnesses = [{"key": str(replace(key.as_witness, name=f"w{n}"))} for n, key in enumerate(listed)]
    (path := tmp_path / "trust.json").write_text(
        json.dumps(story.trust | {"witnesses": witnesses, "quorum": quorum})
    )
    with pytest.raises(InputError, match=r"quorum is 2|listed twice"):
        pfc.load_trust(path)


def test_a_gateway_that_freezes_its_clock_to_use_an_expired_grant_is_caught(story, tmp_path):
    token = story.token()
    seen = cosigned(checkpoint_of(story), [ONE], story.now + HOUR)
    story.result(story.call(token))
    assert audited(story, tmp_path, seen).ok

    report = audited(story, tmp_path, seen, trust=trust_of(story, [ONE], 1))
    assert found(report.violations) == [("C5", "TIMING_VIOLATION"), ("C5", "TOKEN_EXPIRED")]
    assert {violation.sequence_number for violation in report.violations} == {6}


def test_a_backdater_that_avoids_its_witness_leaves_expiry_unestablished(story, tmp_path):
    story.result()
    late = cosigned(checkpoint_of(story), [ONE], story.now + HOUR)
    report = audited(story, tmp_path, late, trust=trust_of(story, [ONE], 1))
    assert report.ok
    assert mentions(report.not_established, f"{OWN_CLOCK.text} for 1 call ")


@pytest.mark.parametrize(("ahead", "ok"), [(5, True), (6, False)])
def test_a_witness_clock_may_be_ahead_by_the_skew(story, tmp_path, ahead, ok):
    seen = cosigned(checkpoint_of(story), [ONE], story.now + ahead * SECOND)
    story.token()
    assert audited(story, tmp_path, seen, trust=trust_of(story, [ONE], 1)).ok == ok


def test_fewer_witnesses_than_the_quorum_can_neither_frame_nor_cover_for_a_gateway(story, tmp_path):
    trust, token = trust_of(story, WITNESSES, quorum=2), story.token()
    framing = cosigned(checkpoint_of(story, seen_by=[ONE]), [TWO], story.now + HOUR)
    story.result(story.call(token))
    covering = cosigned(checkpoint_of(story, seen_by=[TWO]), [ONE], story.now + HOUR)
    report = audited(story, tmp_path, framing, covering, trust=trust)
    assert report.ok
    assert mentions(report.not_established, OWN_CLOCK.text)


def test_an_outage_of_the_witness_shows_as_a_gap(story, tmp_path):
    token = story.token()
    before = checkpoint_of(story, seen_by=[ONE])
    story.result(story.call(token))
    story.wait(10 * MINUTE_MS)
    after = checkpoint_of(story, seen_by=[ONE])
    story.result(story.call(token))
    report = audited(story, tmp_path, before, after, checkpoint_of(story), trust=trust_of(story, [ONE], 1))
    assert report.ok
    assert mentions(report.notes, "entries 6 to 7 went unseen for up to 0:10:01")
    assert mentions(report.notes, "Nothing shows that witness 'example.org/witness-0' saw entry 8")
    assert mentions(report.not_established, "That witnesses saw the last 2 entries")
    assert mentions(report.not_established, f"{OWN_CLOCK.text} for 1 call ")


def test_an_entry_dated_after_its_sighting_leaves_budgets_per_period_open(story, tmp_path):
    true_time = story.now
    story.wait(MINUTE_MS)
    story.token()
    seen = cosigned(checkpoint_of(story), [ONE], true_time)
    report = audited(story, tmp_path, seen, trust=trust_of(story, [ONE], 1))
    assert report.ok
    assert mentions(report.notes, "Entry 5 is dated 2026-01-01T00:01:00.000Z, but witnesses had seen it")
    assert report.not_established == [DATED_AHEAD.text]


def test_copies_of_one_checkpoint_add_up_their_cosignatures(story, tmp_path):
    trust, copies = (
        trust_of(story, [ONE, TWO], 2),
        [checkpoint_of(story, seen_by=[key]) for key in (ONE, TWO)],
    )
    assert audited(story, tmp_path, *copies, trust=trust).not_established == []
    assert OPEN_TAIL.text in audited(story, tmp_path, copies[0], copies[0], trust=trust).not_established

    fork = copy.deepcopy(story)
    fork.root(lasts=SECOND)
    story.root()
    unequal = [copies[0], checkpoint_of(fork, seen_by=[ONE]), checkpoint_of(story, seen_by=[TWO])]
    report = audited(story, tmp_path, *unequal, trust=trust)
    assert mentions(report.not_established, "That witnesses saw the last 5 entries")


@pytest.mark.parametrize(("seen_after_ms", "in_doubt"), [(0, False), (MINUTE_MS, True)])
def test_a_grant_must_be_seen_before_the_key_that_signed_it_expires(story, tmp_path, seen_after_ms, in_doubt):
    story.register("orchestrator", name="brief", lasts=30 * SECOND)
    story.result(story.call(story.token(key="brief")))
    story.wait(seen_after_ms)
    report = audited(story, tmp_path, checkpoint_of(story, seen_by=[ONE]), trust=trust_of(story, [ONE], 1))
    assert (report.ok, mentions(report.not_established, OWN_CLOCK.text)) == (True, in_doubt)
