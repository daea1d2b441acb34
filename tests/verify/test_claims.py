"""Claims of the threat model that rest on what one verdict takes over from other entries."""

import json
from dataclasses import replace

import pytest

import pfc
from pfc.errors import LedgerError
from pfc.format.codes import RefusedError
from pfc.verify import verify_bundle
from tests.conformance.builder import ABSENT, Story
from tests.conformance.cases import bundles, legs, private
from tests.evidence.support import exported, trust_of
from tests.verify.replayed import Replayed


def gap_ids(verdict):
    return {gap.id for gap in verdict.gaps}


def test_a_thief_who_can_write_the_ledger_gets_a_witnessed_bundle(tmp_path):
    bundle = bundles.b6_key_revocation_left_out(story := Story())
    ledger = story.write(tmp_path)
    verdict = verify_bundle(json.dumps(bundle), pfc.load_trust(tmp_path / "trust.json"))
    assert (verdict.valid, "unseen-revocations" in gap_ids(verdict)) == (True, True)
    assert "EXECUTING_AGENT_KEY_REVOKED" in {each.code for each in pfc.verify_ledger(ledger).violations}


@pytest.mark.parametrize(
    ("script", "gap"), [(legs.q2_later_legs, "uncharged-leg"), (private.z2_later_leg, "unproven-leg")]
)
def test_a_call_that_is_sent_again_as_legs_is_listed_as_open(tmp_path, script, gap):
    leg = script(story := Story())
    bundle = verify_bundle(exported(story, tmp_path, leg), trust_of(story))
    assert gap in gap_ids(Replayed(story).report) & gap_ids(bundle)


def test_a_private_approval_may_have_been_denied_since():
    private.Private(story := Story()).pay(4500, approved=True)
    assert "unseen-denial" in gap_ids(Replayed(story).report)


@pytest.mark.parametrize(
    "script", [legs.x5_retry_of_an_unapproved_call, legs.x5_retry_of_a_call_with_two_results]
)
def test_an_exported_retry_shows_what_is_wrong_with_its_call(tmp_path, script):
    retry = script(story := Story())
    assert verify_bundle(exported(story, tmp_path, retry), trust_of(story)).violation


def test_no_retry_is_exported_whose_fault_only_the_ledger_shows(tmp_path):
    story = Story()
    token = story.token(extensions={"budgets": [{"limit": "1"}]})
    story.call(token)
    retry = story.retry(story.call(token, idempotency_key="k"))
    with pytest.raises(LedgerError, match="BUDGET_EXCEEDED"):
        exported(story, tmp_path, retry)


def test_one_public_key_cannot_be_registered_for_two_owners(home):
    with home.ledger() as ledger, pytest.raises(RefusedError, match="already registered"):
        pfc.register_key(ledger, home.key("governance-layer"), "legal", home.key("approver").public_key)


def test_a_private_root_with_no_origin_fails_for_that_and_not_for_its_proofs():
    policy = private.Private(story := Story(), edits={"origin": ABSENT})
    token = policy.token()
    story.settings = replace(story.settings, origin=None)
    policy.call(token, 10, policy.proof(token, 10))
    assert {each.rule for each in Replayed(story).report.violations} == {"Z1"}
