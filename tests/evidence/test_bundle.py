"""One call's evidence, checked by a stranger."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pfc.demo.forgery import read_jsonl
from pfc.errors import InputError, LedgerError, NewerFormatError
from pfc.format.canonical import hash_of
from pfc.format.times import SECOND
from pfc.tlog.encoding import encode_base64
from pfc.tlog.merkle import prove_inclusion
from pfc.verify.bundle import verify_bundle
from pfc.verify.gaps import OWN_CLOCK, UNSEEN_ENTRIES, UNSEEN_REVOCATIONS, UNWITNESSED
from tests.conformance.builder import HOUR, WRITE, Story, fixed_key
from tests.evidence.support import (
    WITNESSES,
    assembled,
    checkpoint_of,
    exported,
    found,
    mentions,
    read_file,
    trust_of,
)

ONE, TWO, _ = WITNESSES


def test_an_allowed_call_verifies_and_lists_what_it_cannot_show(story, tmp_path):
    call = story.call()
    result = story.result(call)
    bundle = exported(story, tmp_path, call)
    verdict = verify_bundle(bundle, trust_of(story))
    assert (verdict.valid, verdict.violation, verdict.receipt_id) == (True, False, call["receiptId"])
    assert [link.kind for link in verdict.chain] == ["root", "token", "call", "result"]
    assert {UNSEEN_REVOCATIONS.text, UNSEEN_ENTRIES.text, UNWITNESSED.text, OWN_CLOCK.text} < set(
        verdict.not_established
    )
    assert exported(story, tmp_path, result) == bundle


def test_a_plain_bundle_stays_under_16_kb_among_a_million_entries(home, grant, witness, cli, tmp_path):
    with home.gateway() as gateway:
        read_file(gateway, grant("files:read"))
    cli("export", read_jsonl(home.ledger_path)[-1]["refId"], "-o", tmp_path / "bundle")
    bundle = json.loads((tmp_path / "bundle").read_bytes())
    # The keys are at the start, and the grant and the call lie as far from them and each other as they can.
    positions = [0, 1, 2, 400_001, 400_002, 800_001, 800_100]
    assert len(bundle["entries"]) == len(positions)
    for entry, position in zip(bundle["entries"], positions, strict=True):
        entry["sequenceNumber"] = position
    bundle["proof"] = [encode_base64(n) for n in prove_inclusion(positions, 10**6, lambda *_: bytes(32))]
    assert len(json.dumps(bundle, indent=2)) < 16_000


def test_a_bundle_reveals_no_other_call_and_no_arguments(story, tmp_path):
    token = story.token()
    others = [story.call(token), story.call()]
    call = story.call(token, arguments={"path": "mine"})
    others += [story.result(others[0]), story.call(token, arguments={"path": "theirs"})]
    story.result(call)
    plain, disclosed = exported(story, tmp_path, call), exported(story, tmp_path, call, disclose=True)
    assert b"mine" not in plain
    assert json.loads(disclosed)["disclosed"]["payload"]["arguments"] == {"path": "mine"}
    assert verify_bundle(disclosed, trust_of(story)).valid
    for text in (b"theirs", b"approver", *(other["receiptId"].encode() for other in others)):
        assert text not in disclosed


def test_a_refusal_is_authentic_but_not_valid(story, tmp_path):
    refusal = story.call(tool=WRITE, refused=["ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED"])
    verdict = verify_bundle(exported(story, tmp_path, refusal), trust_of(story))
    assert found(verdict.errors) == [("B14", "ACTION_NOT_PERMITTED"), ("B15", "TARGET_NOT_PERMITTED")]
    assert (verdict.violation, verdict.chain_intact) == (False, True)


def test_a_refusal_that_names_another_call_does_not_reveal_it(story, tmp_path):
    token = story.token()
    other = story.call(token, idempotency_key="k")
    story.revoke(token)
    retry = story.call(
        token, idempotency_key="k", extensions={"retryOf": other["receiptId"]}, refused=["TOKEN_REVOKED"]
    )
    confused = story.call(
        token, refused=["TOKEN_NOT_FOUND"], edits={"delegation.tokenId": other["receiptId"]}
    )
    for refusal, expected in [(retry, ("B9", "TOKEN_REVOKED")), (confused, ("B1", "TOKEN_NOT_FOUND"))]:
        bundle = exported(story, tmp_path, refusal)
        assert other["signature"].encode() not in bundle
        assert found(verify_bundle(bundle, trust_of(story)).errors) == [expected]


def test_a_later_revocation_travels_with_the_call(story, tmp_path):
    token = story.token()
    call = story.call(token)
    seen = checkpoint_of(story, seen_by=[ONE])
    story.revoke(token, by="orchestrator")
    trust = trust_of(story, [ONE])
    verdict = verify_bundle(exported(story, tmp_path, call, trust=trust, witnessed=[seen]), trust)
    assert found(verdict.errors) == [("B9", "TOKEN_REVOKED")]
    assert (verdict.authorized_at_execution, verdict.violation) == (True, False)


def test_a_bundle_with_the_revocation_left_out_says_that_it_cannot_tell(story):
    token = story.token()
    story.revoke(token)
    call = story.call(token)
    assert verify_bundle(assembled(story, call), trust_of(story)).violation
    verdict = verify_bundle(assembled(story, call, without=[6]), trust_of(story))
    assert verdict.valid
    assert mentions(verdict.not_established, "no grant or key was revoked")


def test_rotated_keys_and_a_whole_delegation_path_travel_with_the_call(story, tmp_path):
    story.register("governance-layer", name="second")
    story.revoke_key("governance-layer", by="second")
    story.register("planner", by="second")
    upper = story.token(story.root(key="second"), to="planner", extensions={"maxDepth": 1})
    call = story.call(story.token(upper, issuer="planner"))
    story.revoke_key("gateway", by="second")
    story.keys["gateway"] = story.register("gateway", name="next", by="second")
    verdict = verify_bundle(exported(story, tmp_path, call), trust_of(story))
    assert verdict.valid
    assert [link.kind for link in verdict.chain] == ["root", "token", "token", "call"]
    assert mentions(verdict.not_established, "The outcome of the call")


def test_a_retry_and_a_later_leg_carry_the_call_that_they_belong_to(story, tmp_path):
    token = story.token()
    first = story.call(token, idempotency_key="k")
    story.result(first, unfinished=True)
    retry = story.call(token, idempotency_key="k", extensions={"retryOf": first["receiptId"]})
    link = {"receiptId": first["receiptId"], "leg": 2, "inputHash": hash_of("answer")}
    leg = story.call(token, extensions={"continues": link})
    for call in (retry, leg):
        assert verify_bundle(exported(story, tmp_path, call), trust_of(story)).errors == ()


def test_a_head_that_is_another_call_is_shown_by_its_hash_alone(story, tmp_path):
    token = story.token()
    other = story.call(token)
    head = {"verification.ledgerHead.sequenceNumber": 6, "verification.ledgerHead.headHash": story.tip.hash}
    story.result(other)
    bundle = exported(story, tmp_path, story.call(token, edits=head))
    assert other["receiptId"].encode() not in bundle
    assert verify_bundle(bundle, trust_of(story)).valid


def test_a_gateway_that_passes_a_forbidden_call_is_caught_from_the_bundle(story, tmp_path):
    verdict = verify_bundle(exported(story, tmp_path, story.call(tool=WRITE)), trust_of(story))
    assert verdict.violation
    assert found(verdict.errors) == [("B14", "ACTION_NOT_PERMITTED"), ("B15", "TARGET_NOT_PERMITTED")]


def test_a_result_for_another_request_fails_the_bundle(story, tmp_path):
    call = story.call()
    story.result(call, edits={"observedRequest.target": WRITE})
    verdict = verify_bundle(exported(story, tmp_path, call), trust_of(story))
    assert (verdict.violation, found(verdict.errors)) == (True, [("R7", "OBSERVED_REQUEST_MISMATCH")])


def test_export_refuses_a_bundle_that_would_look_better_than_the_ledger(story, tmp_path):
    token = story.token()
    replayed = story.call(token, edits={"nonce": story.call(token)["nonce"]})
    with pytest.raises(LedgerError, match="NONCE_ALREADY_SEEN"):
        exported(story, tmp_path, replayed)


def test_a_bundle_never_vouches_for_its_own_root(story):
    bundle = assembled(story, story.call())
    other_key = Story()
    other_key.register("governance-layer", name="other")
    pinned = story.trust | {"governanceKey": other_key.entries[-1]["payload"]["key"]}
    for trust in (trust_of(Story("example.com/other")), trust_of(story).model_validate(pinned)):
        verdict = verify_bundle(bundle, trust)
        assert (verdict.violation, found(verdict.errors)) == (True, [("L0", "TRUST_ROOT_MISMATCH")])


def test_a_key_that_governance_did_not_register_signs_nothing(story):
    token = story.token()
    story.keys["thief"] = fixed_key("thief")
    story.register("gateway", name="thief", by="thief")
    verdict = verify_bundle(assembled(story, story.call(token, key="thief"), by="thief"), trust_of(story))
    assert verdict.violation
    assert {("L3", "UNKNOWN_KEY"), ("B5", "UNKNOWN_KEY"), ("C1", "UNKNOWN_KEY")} <= set(found(verdict.errors))


def test_the_first_checkpoint_with_a_quorum_bounds_the_time_of_the_call(story, tmp_path):
    trust, token = trust_of(story, [ONE, TWO], quorum=2), story.token()
    witnessed = [checkpoint_of(story, seen_by=[ONE, TWO])]
    call = story.call(token)
    story.result(call)
    for wait, seen_by in [(SECOND, [ONE]), (SECOND, [ONE, TWO]), (HOUR, [ONE, TWO])]:
        story.now += wait
        story.root()
        witnessed.append(checkpoint_of(story, seen_by=seen_by))

    prompt = verify_bundle(exported(story, tmp_path / "a", call, trust=trust, witnessed=witnessed), trust)
    assert prompt.valid
    assert mentions(prompt.notes, "2 witnesses had cosigned by 2026-01-01T00:00:03.000Z")
    assert not {OWN_CLOCK.text, UNWITNESSED.text} & set(prompt.not_established)
    late = verify_bundle(exported(story, tmp_path / "b", call, trust=trust, witnessed=witnessed[-1:]), trust)
    assert OWN_CLOCK.text in late.not_established


def test_a_key_that_expired_before_the_sighting_leaves_the_time_unestablished(story, tmp_path):
    story.register("gateway", name="brief", lasts=SECOND)
    call = story.call(key="brief")
    story.wait(5000)
    trust, seen = trust_of(story, [ONE], 1), checkpoint_of(story, seen_by=[ONE])
    verdict = verify_bundle(exported(story, tmp_path, call, trust=trust, witnessed=[seen]), trust)
    assert (verdict.valid, OWN_CLOCK.text in verdict.not_established) == (True, True)


def test_a_bundle_without_the_demanded_quorum_is_not_valid(story, tmp_path):
    call, demanding = story.call(), trust_of(story, [ONE], quorum=1)
    verdict = verify_bundle(exported(story, tmp_path, call), demanding)
    assert (verdict.violation, found(verdict.errors)) == (False, [("C4", "WITNESS_QUORUM_NOT_MET")])
    assert not verdict.authorized_at_execution
    with pytest.raises(LedgerError, match="WITNESS_QUORUM_NOT_MET"):
        exported(story, tmp_path, call, trust=demanding)


def test_a_result_cannot_be_disclosed_without_its_receipt(story):
    bundle = json.loads(assembled(story, story.call())) | {"disclosed": {"result": "all went well"}}
    assert found(verify_bundle(json.dumps(bundle), trust_of(story)).errors) == [
        ("A6", "PAYLOAD_HASH_MISMATCH")
    ]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", InputError),
        ("[]", InputError),
        ("[" * 100_000, InputError),
        ('{"format": "pfc-bundle/1", "format": "pfc-bundle/1"}', InputError),
        ('{"format": "pfc-bundle/2"}', NewerFormatError),
    ],
    ids=["empty", "array", "deep", "duplicate-key", "newer"],
)
def test_what_is_no_bundle_gets_no_verdict(story, text, error):
    with pytest.raises(error):
        verify_bundle(text, trust_of(story))


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """A valid bundle with every optional part, and the trust file for it."""
    story = Story()
    token = story.token()
    other = story.call(token)
    head = {"verification.ledgerHead.sequenceNumber": 6, "verification.ledgerHead.headHash": story.tip.hash}
    story.result(other)
    call = story.call(token, arguments={"path": "/srv/a", "lines": [1, 2]}, edits=head)
    story.result(call)
    story.root()
    trust, seen = trust_of(story, [ONE], 1), checkpoint_of(story, seen_by=[ONE])
    bundle = exported(
        story, tmp_path_factory.mktemp("full"), call, trust=trust, witnessed=[seen], disclose=True
    )
    assert verify_bundle(bundle, trust).valid
    return json.loads(bundle), trust


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for name, child in children:
        yield (*path, name)
        yield from places(child, (*path, name))


def value_at(document, path):
    for name in path:
        document = document[name]
    return document


REMOVED = object()


def passes_with(bundle, trust, path, value):
    changed = json.loads(json.dumps(bundle))
    if value is REMOVED:
        del value_at(changed, path[:-1])[path[-1]]
    else:
        value_at(changed, path[:-1])[path[-1]] = value
    try:
        return verify_bundle(json.dumps(changed), trust).valid
    except InputError:
        return False


def test_only_a_disclosure_can_be_removed(full):
    removable = [path for path in places(full[0]) if passes_with(*full, path, REMOVED)]
    assert removable == [("disclosed",), ("disclosed", "payload"), ("disclosed", "result")]


def test_no_single_value_can_change(full):
    for path in places(full[0]):
        old = value_at(full[0], path)
        if isinstance(old, str | int):
            new = old + 1 if isinstance(old, int) else old[:-1] + ("1" if old.endswith("0") else "0")
            assert not passes_with(*full, path, new), path


def test_no_character_of_the_checkpoint_can_change(full):
    text = full[0]["checkpoint"]
    for at, old in enumerate(text):
        assert not passes_with(*full, ["checkpoint"], text[:at] + chr(ord(old) ^ 1) + text[at + 1 :]), at


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, min_size=1, max_size=2)
    ),
    max_leaves=3,
)


@settings(max_examples=120)
@given(data=st.data())
def test_changing_any_field_fails_the_bundle(full, data):
    bundle, trust = full
    paths = list(places(bundle))
    place = st.integers(0, len(paths) - 1).map(paths.__getitem__)
    path = data.draw(place)
    old = value_at(bundle, path)
    choices = [JSON, place.map(lambda other: value_at(bundle, other))]
    if isinstance(old, str):
        spliced = st.tuples(st.integers(0, len(old) - 1), st.sampled_from("0aZ"))
        choices.append(spliced.map(lambda edit: old[: edit[0]] + edit[1] + old[edit[0] + 1 :]))
    elif isinstance(old, dict):
        choices.append(st.just(old | {"added": 1}))
    elif isinstance(old, list):
        choices.append(st.sampled_from([old[::-1], old + old[-1:]]))
    new = data.draw(st.one_of(choices[::-1]).filter(lambda value: value != old))
    assert not passes_with(bundle, trust, path, new)
