"""The parts of a verdict that the conformance suite leaves out: places, counts, summaries and limits."""

import json
from decimal import Decimal
from types import SimpleNamespace

import pytest

import pfc
from pfc.errors import InputError, LimitError
from pfc.format.canonical import canonical, canonical_with_surrogates, sha256_hex
from pfc.format.consents import SELF_ASSERTED
from pfc.format.receipts import holder_request
from pfc.format.times import SECOND
from pfc.format.trust import Trust
from pfc.home import APPROVER
from pfc.verify import verify_bundle
from pfc.verify.bundle import BundleVerdict, replay_bundle
from pfc.verify.ledger import LedgerReplay
from pfc.verify.replay import judge, record
from pfc.verify.report import AuditReport
from pfc.verify.rules.checkpoints import authority_ends
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import is_usable, verdict_on
from tests.conformance.builder import READ, WRITE, ReferenceStory, Story
from tests.conformance.cases import bundles, consent, people, terms
from tests.conformance.cases.private import Private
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


def test_a_bundle_that_lacks_its_call_still_names_it():
    bundle = bundles.e1_call_left_out(story := Story())
    assert (
        verify_bundle(json.dumps(bundle), Trust.model_validate(story.trust)).receipt_id == bundle["receiptId"]
    )


def test_a_verdict_names_who_stands_behind_a_call_until_there_is_a_violation():
    call = consent.approved_call(story := Story())
    replayed = Replayed(story)
    for verdict in (replayed.receipt(call["receiptId"]), replayed.bundle(call["receiptId"])):
        stated = verdict.to_json()
        assert (stated["grantedBy"]["name"], stated["grantedBy"]["signedWith"]) == (
            "human:owner",
            SELF_ASSERTED,
        )
        assert stated["approvedBy"] == [
            {"name": APPROVER, "signedWith": SELF_ASSERTED, "id": story.keys[APPROVER].key_id}
        ]
    story.result(call, edits={"observedRequest.target": WRITE})
    verdict = Replayed(story).receipt(call["receiptId"])
    assert (verdict.violation, verdict.granted_by, verdict.approved_by) == (True, None, ())


@pytest.mark.parametrize(("succeeded", "word"), [(True, "SUCCESS"), (False, "FAILURE")])
def test_a_bundle_lists_its_chain_and_the_outcome(succeeded, word):
    call = (story := Story()).call()
    result = story.result(call, succeeded=succeeded)
    stated = Replayed(story).bundle(call["receiptId"]).to_json()
    assert [link["kind"] for link in stated["chain"]] == ["root", "token", "call", "result"]
    assert stated["chain"][1]["summary"][1] == "tools: files:read"
    assert stated["chain"][-1] == {
        "kind": "result",
        "id": result["receiptId"],
        "summary": [f"{word} at {story.time()}"],
    }
    assert stated["receiptId"] == call["receiptId"]
    [note] = stated["notes"]
    assert note.startswith("The entries are among the first 8 of")


def test_a_revocation_counts_once_against_the_result_of_a_later_call():
    token = (story := Story()).token(root := story.root())
    story.revoke(root)
    result = story.result(call := story.call(token))
    errors = Replayed(story).receipt(result["receiptId"]).errors
    assert [(error.rule, error.artifact_id) for error in errors] == [("B11", call["receiptId"])]


@pytest.mark.parametrize(("second_sighting", "backdated"), [(100, [4]), (101, [4, 5])])
def test_backdating_is_reported_once_for_each_time_that_witnesses_give(tmp_path, second_sighting, backdated):
    story, held = Story(), tmp_path / "held.checkpoint"
    checkpoints = []
    for seconds_later in (100, second_sighting):
        checkpoints.append(str(story.cosigned(seconds_later)))
        story.root()
    ledger = story.write(tmp_path)
    held.write_text("".join(checkpoints))
    report = pfc.verify_ledger(ledger, trust=tmp_path / "trust.json", checkpoints=[held])
    assert [(each.rule, each.sequence_number) for each in report.violations] == [("C5", n) for n in backdated]


def test_a_grant_is_usable_only_while_it_is_valid_unexpired_and_unrevoked():
    root = (story := Story()).root()
    sound, too_wide, revoked = story.token(root), story.token(root, ["files:delete"]), story.token(root)
    story.revoke(revoked)
    state = Replayed(story).state
    stored = [state.artifacts.get(token["tokenId"]) for token in (sound, too_wide, revoked)]
    expiry = stored[0].artifact.expires_at
    assert [is_usable(state, each, expiry - 1) for each in stored] == [True, False, False]
    assert not is_usable(state, stored[0], expiry)


def test_a_bundle_may_be_as_large_as_the_limit(monkeypatch):
    text = json.dumps(bundles.honest_allowed(story := Story()))
    trust = Trust.model_validate(story.trust)
    monkeypatch.setattr("pfc.verify.bundle.BUNDLE_BYTES", len(text))
    assert verify_bundle(text, trust).valid
    with pytest.raises(LimitError, match="larger than the limit"):
        verify_bundle(f"{text} ", trust)


@pytest.mark.parametrize(
    ("text", "cause"), [("[]", "not a bundle"), ("{}", "not a bundle"), ('"\ud800"', "Cannot read")]
)
def test_text_that_is_no_bundle_gets_no_verdict(text, cause):
    with pytest.raises(InputError, match=cause):
        verify_bundle(text, Trust.model_validate(Story().trust))


def test_a_result_that_has_no_canonical_form_matches_no_hash():
    unpaired = {"salt": "\ud800"}
    result = (story := Story()).result(edits={"resultHash": sha256_hex(canonical_with_surrogates(unpaired))})
    story.payloads[-1]["result"] = unpaired
    errors = Replayed(story).receipt(result["receiptId"]).errors
    assert [(error.rule, error.code) for error in errors] == [("A6", "PAYLOAD_HASH_MISMATCH")]


def test_an_unreadable_line_takes_one_place_and_one_number(tmp_path):
    (story := Story()).root()
    story.result()
    story.entries[4] = {}
    report = pfc.verify_ledger(story.write(tmp_path))
    assert report.entries == 9
    places = {(each.rule, each.line, each.sequence_number) for each in report.violations}
    assert places == {("A7", 5, 4), ("A7", 6, 5)}
    assert report.violations[-1].message.startswith("prevHash")


def test_a_result_closes_its_call():
    (story := Story()).result()
    for _ in range(2):
        story.call()
    usage = Replayed(story).state.usage
    assert [usage.open_calls(story.keys[owner].key_id) for owner in ("gateway", APPROVER)] == [2, 0]


def test_an_auditor_may_demand_a_person_behind_a_bundle():
    bundle = json.dumps(bundles.honest_allowed(story := Story()))
    verdict = verify_bundle(bundle, Trust.model_validate(story.trust), require_person=True)
    assert {(error.rule, error.code) for error in verdict.errors} == {("N2", "CONSENT_REQUIRED")}


def test_the_reference_hashes_an_unpaired_surrogate(tmp_path):
    unpaired, story = {"salt": "\ud800"}, ReferenceStory()
    story.result(edits={"resultHash": sha256_hex(canonical_with_surrogates(unpaired))})
    ledger, _, artifacts, _, keys = story.save(tmp_path)
    (payloads := tmp_path / "payloads.jsonl").write_text(
        json.dumps(story.payloads[-1] | {"result": unpaired})
    )
    assert pfc.verify_ledger(ledger, artifacts=artifacts, keys=keys, payloads=payloads).ok


@pytest.mark.parametrize(("amount", "rules"), [(2750, ([], [])), (4500, (["Z3"], ["Z2", "Z3"]))])
def test_a_proof_that_a_writer_left_unchecked_is_checked_for_a_verdict(amount, rules):
    private = Private(story := Story())
    token = private.token()
    call = private.call(token, amount, private.proof(token, amount), "k")
    retry = private.call(token, amount, None, "k", retryOf=call["receiptId"])
    state = LedgerState(replayed := Replayed(story))
    for entry in replayed.entries:
        record(state, entry, judge(state, entry, check_proof=None))
    ids = [call["receiptId"], retry["receiptId"]]
    verdicts = [verdict_on(state, state.artifacts.get(each)) for each in ids]
    assert all(error.artifact_id in ids for error in verdicts[1].errors)
    assert tuple([error.rule for error in verdict.errors] for verdict in verdicts) == rules
    assert verdicts[1].errors == replayed.receipt(ids[1]).errors


def test_a_replay_that_concluded_before_a_checkpoint_can_go_on_to_it():
    (story := Story()).result()
    whole = Replayed(story)
    replay = LedgerReplay(LedgerState(whole), lambda _name: {}, whole, [whole.checkpoint])
    *earlier, last = whole.entries
    for entry in earlier:
        replay.step(entry)
    assert [violation.rule for violation in replay.conclude().report.violations] == ["C2"]
    replay.step(last)
    assert replay.conclude().report.ok


def failures_of(story):
    return [(violation.rule, violation.code) for violation in Replayed(story).report.violations]


def test_a_quorum_with_no_checkpoint_leaves_every_entry_unwitnessed(tmp_path):
    (story := Story()).trust_witness()
    report = pfc.verify_ledger(story.write(tmp_path), trust=tmp_path / "trust.json")
    assert "unwitnessed-tail" in {gap.id for gap in report.gaps}


def test_a_private_calls_authority_ends_with_its_approvers_key():
    (story := Story()).register(APPROVER, name="brief", lasts=SECOND)
    call = Private(story, "brief").pay(2750)
    assert authority_ends(Replayed(story).state, story.facts_of(call)) == story.now + SECOND


def test_an_admin_whom_the_grant_does_not_name_cannot_approve():
    people._people_required(story := Story())
    token = people._asking_token(story, [people.COLLEAGUE.name])
    people._hand_in(story, people._approval(story, token, people.OWNER))
    assert failures_of(story) == [("N7", "INVALID_CONSENT")]


def test_a_denial_ends_at_the_instant_of_its_expiry():
    token = terms.token_with(story := Story(), approve_when=["always"])
    consent._answer(story, token, "DENIAL")
    story.wait(consent._LIFETIME_MS)
    story.call(token)
    assert failures_of(story) == [("P2", "APPROVAL_REQUIRED")]


def test_a_call_without_the_amount_is_taken_to_be_over_the_threshold():
    (story := Story()).call(terms.token_with(story, approve_when=["amount > 4000"]), READ, {})
    assert failures_of(story) == [("P2", "APPROVAL_REQUIRED")]


def test_a_violation_elsewhere_in_a_bundle_counts_against_its_call():
    (story := Story()).token(tools=["files:delete"])
    bundle = json.dumps(bundles.honest_allowed(story))
    verdict = verify_bundle(bundle, Trust.model_validate(story.trust))
    assert {error.rule for error in verdict.errors} == {"T6", "T7"}


def test_arguments_that_have_no_canonical_form_match_no_hash():
    call = (story := Story()).call()
    story.payloads[-1]["payload"] = {"salt": "\ud800"}
    assert [error.rule for error in Replayed(story).receipt(call["receiptId"]).errors] == ["A6"]


def test_a_conclusion_leaves_nothing_behind_for_the_next():
    (story := Story()).call()
    replayed = Replayed(story)
    first = json.dumps(replayed.report.to_json())
    assert json.dumps(replayed.replay.conclude().report.to_json()) == first


def test_an_observer_is_shown_each_entry_with_the_state_before_it():
    whole, seen = Replayed(Story()), []

    def observe(state, entry, judgement):
        seen.append((state.tip.size, entry.sequence, judgement.failures))

    replay = LedgerReplay(LedgerState(whole), lambda _name: {}, observer=observe)
    for entry in whole.entries:
        replay.step(entry)
    assert seen == [(number, number, []) for number in range(4)]


def test_a_missing_artifact_gets_a_verdict_only_if_the_ledger_is_damaged():
    with pytest.raises(InputError, match="no artifact 'har_lost'"):
        Replayed(story := Story()).receipt("har_lost")
    del story.entries[1]
    replayed = Replayed(story)
    verdict = replayed.receipt("har_lost")
    assert (verdict.errors[0].rule, verdict.authorized_at_execution, verdict.violation) == ("A7", False, True)
    assert verdict.gaps == tuple(replayed.report.gaps)


def test_a_checkpoints_fault_counts_against_every_receipt(tmp_path):
    root = (story := Story()).root()
    story.attachments["held"] = str(story.checkpoint(by=APPROVER)).encode()
    verdict = pfc.verify_receipt(story.write(tmp_path), root["receiptId"], checkpoints=[tmp_path / "held"])
    assert [error.rule for error in verdict.errors] == ["C1"]


def test_a_bundles_checkpoint_may_be_as_long_as_the_limit(monkeypatch):
    bundle, trust = bundles.honest_allowed(story := Story()), Trust.model_validate(story.trust)
    for over, rules in enumerate(([], ["E1"])):
        monkeypatch.setattr("pfc.verify.bundle.CHECKPOINT_BYTES", len(bundle["checkpoint"]) - over)
        assert [error.rule for error in verify_bundle(json.dumps(bundle), trust).errors] == rules


def test_a_replayed_bundle_gives_its_entries_and_what_it_discloses():
    story = Story()
    story.leave_out(story.root())
    bundle = bundles.bundle_of(story, story.call(arguments={"n": 1}), disclose=["payload"])
    replayed = replay_bundle(json.dumps(bundle).encode(), None)
    assert (replayed.positions, replayed.state.tip.size) == ([0, 1, 2, 3, 5, 6, 7], 8)
    assert [(item.part, item.value) for item in replayed.disclosed] == list(bundle["disclosed"].items())
    assert replayed.verdict.to_json()["disclosed"] == {"arguments": {"n": 1}}
    assert "unpinned" in {gap.id for gap in replayed.verdict.gaps}


def test_a_disclosed_number_that_a_double_would_change_is_given_as_text():
    verdict = BundleVerdict((), True, False, disclosed={"arguments": [Decimal("0.10000000000000000001")]})
    assert verdict.to_json()["disclosed"] == {"arguments": ["0.10000000000000000001"]}


def test_a_holder_signs_an_empty_origin_where_the_ledger_has_none(tmp_path):
    story = ReferenceStory()
    token, nonce = consent._held(story, APPROVER), "nonce-of-the-holder"
    signed = canonical(holder_request("", token["tokenId"], story.request()[0], nonce))
    proof = {"holderSignature": story.keys[APPROVER].sign(signed).hex()}
    story.call(token, extensions=proof, edits={"nonce": nonce})
    ledger, _, artifacts, _, keys = story.save(tmp_path)
    assert pfc.verify_ledger(ledger, artifacts=artifacts, keys=keys).violations == []


def test_a_verdict_says_when_it_rests_on_the_accelerator(monkeypatch):
    monkeypatch.setattr("pfc.verify.bundle.accelerator", SimpleNamespace(native=object))
    bundle, trust = bundles.honest_allowed(story := Story()), Trust.model_validate(story.trust)
    verdicts = [verify_bundle(json.dumps(each), trust) for each in (bundle, bundle | {"proof": 1})]
    assert all(each.to_json()["accelerated"] is True for each in (*verdicts, AuditReport(accelerated=True)))


def test_a_call_that_states_no_amount_is_charged_nothing():
    token = terms.token_with(story := Story(), budgets=["sum amount <= 10"])
    story.call(token, READ, {"amount": 1})
    terms._pay(story, token, 10, "10")
    assert failures_of(story) == [("Q1", "SPENDING_MISSTATED")]
