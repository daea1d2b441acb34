"""Cases for bundles. They are put together here and not by `pfc export`, which refuses to write a faulty one."""

import copy
from collections.abc import Sequence

from pfc.demo.forgery import jsonl
from pfc.format.bundles import BUNDLE_FORMAT
from pfc.format.canonical import ZERO_HASH, JsonObject
from pfc.format.times import SECOND
from pfc.home import GATEWAY, ORCHESTRATOR
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import encode_base64
from pfc.tlog.merkle import prove_inclusion
from tests.conformance.builder import HOUR, READ, WRITE, Story, edited
from tests.conformance.case import BundleCase, Cases
from tests.conformance.cases.conditions import watchful_token
from tests.conformance.cases.consent import approved, approved_call
from tests.conformance.cases.private import Private
from tests.conformance.cases.renewals import successor
from tests.conformance.cases.terms import token_with

CASES = Cases(BundleCase)

_CALL_AND_RESULT = ("payload", "result")
_DISCLOSED = ["undisclosed-arguments", "undisclosed-result"]
# A refusal used no grant, and has no result.
_REFUSED = ["own-clock", "undisclosed-result"]
# A bundle that cannot be read gets no further.
_UNREAD = BundleCase.usual_gaps
_MALFORMED = "E1 MALFORMED_ARTIFACT"
_NOT_INCLUDED = "E2 CHAIN_INTEGRITY_VIOLATION"
_NO_QUORUM = "C4 WITNESS_QUORUM_NOT_MET"


def bundle_of(
    story: Story, call: JsonObject, checkpoint: Checkpoint | None = None, disclose: Sequence[str] = ()
) -> JsonObject:
    """Every entry that the story has not left out, and the named parts of the call's payloads."""
    entries = [entry for entry in story.entries if entry["payload"] not in story.left_out]
    listed, head = [entry["sequenceNumber"] for entry in entries], call["verification"]["ledgerHead"]
    bundle = {"format": BUNDLE_FORMAT, "receiptId": call["receiptId"], "entries": entries}
    if {head["sequenceNumber"], head["sequenceNumber"] + 1}.isdisjoint(listed):
        bundle["heads"] = [{"sequenceNumber": head["sequenceNumber"], "entryHash": head["headHash"]}]
        listed.append(head["sequenceNumber"])
    proof = prove_inclusion(listed, len(story.entries), story.subtree)
    bundle |= {"proof": list(map(encode_base64, proof)), "checkpoint": str(checkpoint or story.checkpoint())}
    if disclose:
        lines = [line for line in story.payloads if line["receiptId"] == call["receiptId"]]
        bundle["disclosed"] = {part: line[part] for line in lines for part in disclose if part in line}
    return bundle


def _ran(story: Story, call: JsonObject | None = None) -> JsonObject:
    call = call or story.call(arguments={"path": "/srv/docs/a.txt"})
    story.result(call)
    return call


def _on_a_distant_head(story: Story, **head_edits: str) -> JsonObject:
    token = story.token()
    story.leave_out(story.root())
    head = {"sequenceNumber": story.tip.sequence, "headHash": story.tip.hash, "capturedAt": story.time()}
    story.leave_out(story.root())
    return bundle_of(
        story, _ran(story, story.call(token, edits={"verification.ledgerHead": head | head_edits}))
    )


def _under_a_constraint(story: Story) -> JsonObject:
    token = token_with(story, args=["path under /srv/docs"])
    return _ran(story, story.call(token, READ, {"path": "/etc/passwd"}))


@CASES.passes()
def honest_allowed(story: Story) -> JsonObject:
    """A call and its result, under a checkpoint that also covers a later entry."""
    call = _ran(story)
    story.leave_out(story.root())
    return bundle_of(story, call)


@CASES.passes(gaps=["unknown-outcome"], without=["undisclosed-result"])
def honest_without_result(story: Story) -> JsonObject:
    """An allowed call whose outcome is unknown."""
    return bundle_of(story, story.call())


@CASES.invalid("B14 ACTION_NOT_PERMITTED", "B15 TARGET_NOT_PERMITTED", without=_REFUSED)
def honest_refused(story: Story) -> JsonObject:
    """The gateway refuses a call outside the token."""
    return bundle_of(story, story.call(tool=WRITE, refused=["ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED"]))


@CASES.invalid("recorded BUDGET_EXCEEDED", without=_REFUSED)
def honest_refused_for_an_earlier_call(story: Story) -> JsonObject:
    """The call that spent the budget is not in the bundle, so the refusal's reason cannot be confirmed."""
    token = token_with(story, max_calls=1)
    story.leave_out(story.call(token))
    return bundle_of(story, story.call(token, refused=["BUDGET_EXCEEDED"]))


@CASES.invalid("recorded FRESHNESS_VIOLATION", without=_REFUSED)
def honest_refused_retry(story: Story) -> JsonObject:
    """A refusal comes without the call that it names. Only the codes that it lists count against it."""
    token = story.token()
    first = story.leave_out(story.call(token, idempotency_key="k"))
    link = {"retryOf": first["receiptId"]}
    return bundle_of(
        story, story.call(token, idempotency_key="k", extensions=link, refused=["FRESHNESS_VIOLATION"])
    )


@CASES.passes(without=_DISCLOSED)
def honest_disclosed(story: Story) -> JsonObject:
    """The bundle holds the call's arguments and its result."""
    return bundle_of(story, _ran(story), disclose=_CALL_AND_RESULT)


@CASES.passes(without=["unwitnessed", "own-clock"])
def honest_witnessed(story: Story) -> JsonObject:
    """A witness cosigns one second before the token expires. Its time is rounded down, so that is just in time."""
    return bundle_of(story, _ran(story), story.cosigned(HOUR // 2 // SECOND - 1))


@CASES.passes(without=["unwitnessed"])
def honest_witnessed_late(story: Story) -> JsonObject:
    """A witness cosigns as the token expires, so only the gateway says that the call was in time."""
    return bundle_of(story, _ran(story), story.cosigned(HOUR // 2 // SECOND))


@CASES.passes(gaps=["unknown-outcome"], without=["undisclosed-result"])
def honest_retry(story: Story) -> JsonObject:
    """A retry and the call that it repeats, without that call's result."""
    token = story.token()
    first = story.call(token, idempotency_key="k")
    story.leave_out(story.result(first))
    return bundle_of(
        story, story.call(token, idempotency_key="k", extensions={"retryOf": first["receiptId"]})
    )


@CASES.passes()
def honest_retry_with_its_outcome(story: Story) -> JsonObject:
    """A retry, the call that it repeats, and that call's result, which is the retry's outcome too."""
    return bundle_of(story, story.retry(_ran(story, story.call(idempotency_key="k"))))


@CASES.passes(gaps=["undisclosed-input"])
def honest_later_leg(story: Story) -> JsonObject:
    """The second leg of a call, with the first leg and the result in which the tool asked for input."""
    return bundle_of(story, _ran(story, story.next_leg(story.call())))


@CASES.passes(gaps=["undisclosed-input"], without=_DISCLOSED)
def honest_third_leg_disclosed(story: Story) -> JsonObject:
    """All of the third leg is disclosed, and the input of the second is not."""
    third = story.next_leg(story.next_leg(story.call()))
    return bundle_of(story, _ran(story, third), disclose=(*_CALL_AND_RESULT, "input"))


def _second_leg_with_a_key(story: Story, token: JsonObject) -> JsonObject:
    story.result(first := story.call(token), unfinished=True)
    link = {"receiptId": first["receiptId"], "leg": 2, "inputHash": ZERO_HASH}
    return _ran(story, story.call(token, idempotency_key="k", extensions={"continues": link}))


@CASES.passes(gaps=["undisclosed-input"])
def honest_retry_of_a_later_leg(story: Story) -> JsonObject:
    """A retry has no input of its own, and the leg that it repeats had one."""
    return bundle_of(story, story.retry(_second_leg_with_a_key(story, story.token())))


@CASES.invalid("recorded FRESHNESS_VIOLATION", without=_REFUSED)
def honest_refused_retry_beside_the_leg_that_it_names(story: Story) -> JsonObject:
    """A refusal rests on no call, so neither the input nor the result of that leg is missing from its bundle."""
    token = story.token()
    named = {"retryOf": _second_leg_with_a_key(story, token)["receiptId"]}
    return bundle_of(
        story, story.call(token, idempotency_key="k", extensions=named, refused=["FRESHNESS_VIOLATION"])
    )


def _approved_with_a_key(story: Story) -> JsonObject:
    token, approval = approved(story)
    return story.call(token, idempotency_key="k", extensions={"approvals": [approval]})


@CASES.passes(without=["unwitnessed", "own-clock"])
def retry_witnessed_before_the_approval_expires(story: Story) -> JsonObject:
    """A witness cosigns a retry in the last second of the approval of the call that it repeats."""
    return bundle_of(story, story.retry(_ran(story, _approved_with_a_key(story))), story.cosigned(59))


@CASES.passes(without=["unwitnessed"])
def retry_witnessed_as_the_approval_expires(story: Story) -> JsonObject:
    """A retry names no approval, and only the gateway says that the call which it repeats had its own in time."""
    return bundle_of(story, story.retry(_ran(story, _approved_with_a_key(story))), story.cosigned(60))


@CASES.passes(gaps=["undisclosed-input", "unapproved-leg"], without=["unwitnessed"])
def third_leg_witnessed_as_the_approval_expires(story: Story) -> JsonObject:
    """Only the gateway says that the first leg had its approval in time."""
    third = story.next_leg(story.next_leg(approved_call(story)))
    return bundle_of(story, _ran(story, third), story.cosigned(60))


@CASES.passes()
def honest_approved(story: Story) -> JsonObject:
    """A call and the approval that it needed."""
    return bundle_of(story, _ran(story, approved_call(story)))


@CASES.passes(gaps=["unopened-policy", "unopened-call", "unseen-denial"])
def honest_private(story: Story) -> JsonObject:
    """A call under a private policy, with its proof."""
    return bundle_of(story, _ran(story, Private(story).pay(2750)))


@CASES.passes(gaps=["unopened-policy"], without=_DISCLOSED)
def honest_private_opened(story: Story) -> JsonObject:
    """A call under a private policy, with its arguments, its opening and its result."""
    return bundle_of(story, _ran(story, Private(story).pay(2750)), disclose=(*_CALL_AND_RESULT, "opening"))


@CASES.invalid("B9 TOKEN_REVOKED", authorized=True)
def honest_revoked_since(story: Story) -> JsonObject:
    """The token is revoked after the call, which is no longer valid but had authority."""
    token = story.token()
    call = _ran(story, story.call(token))
    story.revoke(token)
    return bundle_of(story, call)


@CASES.passes()
def honest_distant_head(story: Story) -> JsonObject:
    """The call names a head two entries back, of which the bundle has only the hash."""
    return _on_a_distant_head(story)


@CASES.violates(_MALFORMED, without=_UNREAD)
def e1_unknown_field(story: Story) -> JsonObject:
    """The bundle has a field that the format lacks."""
    return bundle_of(story, _ran(story)) | {"verified": True}


@CASES.violates(_MALFORMED, without=_UNREAD)
def e1_entries_out_of_order(story: Story) -> JsonObject:
    """The result comes before its call."""
    bundle = bundle_of(story, _ran(story))
    *earlier, call, result = bundle["entries"]
    return bundle | {"entries": [*earlier, result, call]}


@CASES.violates(_MALFORMED, without=_UNREAD)
def e1_genesis_left_out(story: Story) -> JsonObject:
    """The bundle lacks the ledger's first entry."""
    story.leave_out(story.entries[0]["payload"])
    return bundle_of(story, _ran(story))


@CASES.violates(_MALFORMED, without=_UNREAD)
def e1_call_left_out(story: Story) -> JsonObject:
    """The bundle names a call that it does not hold."""
    return bundle_of(story, story.leave_out(story.call()))


@CASES.violates(_NOT_INCLUDED)
def e2_proof_changed(story: Story) -> JsonObject:
    """The first hash of the proof was replaced."""
    bundle = bundle_of(story, _ran(story))
    bundle["proof"][0] = encode_base64(bytes(32))
    return bundle


@CASES.violates(_NOT_INCLUDED)
def e2_hash_left_over(story: Story) -> JsonObject:
    """A true proof has one more hash at its end."""
    bundle = bundle_of(story, _ran(story))
    bundle["proof"].append(bundle["proof"][0])
    return bundle


@CASES.violates(_NOT_INCLUDED)
def e2_call_of_another_history(story: Story) -> JsonObject:
    """The checkpoint is of a history of the same length, in which the token was revoked and the call refused."""
    token = story.token()
    truth = copy.deepcopy(story)
    truth.revoke(token)
    truth.call(token, refused=["TOKEN_REVOKED"])
    return bundle_of(story, _ran(story, story.call(token)), truth.checkpoint())


@CASES.violates(_NOT_INCLUDED)
def e2_invented_head(story: Story) -> JsonObject:
    """The call and the bundle agree on a head that is no entry of the ledger."""
    return _on_a_distant_head(story, headHash=ZERO_HASH)


@CASES.violates("C1 UNKNOWN_KEY")
def c1_signed_by_an_agent(story: Story) -> JsonObject:
    """The orchestrator signed the checkpoint."""
    return bundle_of(story, _ran(story), story.checkpoint(by=ORCHESTRATOR))


@CASES.violates("C1 TRUST_ROOT_MISMATCH")
def c1_of_another_ledger(story: Story) -> JsonObject:
    """The gateway signed the checkpoint under another origin."""
    call, true = _ran(story), story.checkpoint()
    return bundle_of(
        story, call, Checkpoint.sign("example.com/other", true.size, true.root, story.keys[GATEWAY])
    )


@CASES.violates("C1 INVALID_SIGNATURE")
def c1_size_changed(story: Story) -> JsonObject:
    """The checkpoint's size was changed after signing."""
    bundle, size = bundle_of(story, _ran(story)), len(story.entries)
    return bundle | {"checkpoint": bundle["checkpoint"].replace(f"\n{size}\n", f"\n{size + 1}\n")}


@CASES.violates("C1 ISSUER_KEY_REVOKED")
def c1_key_revoked(story: Story) -> JsonObject:
    """The gateway signs the checkpoint with a key that was revoked after the call."""
    call = _ran(story)
    story.revoke_key(GATEWAY)
    return bundle_of(story, call)


@CASES.violates("C3 INVALID_SIGNATURE", _NO_QUORUM)
def c3_cosignature_of_another_text(story: Story) -> JsonObject:
    """A witness's cosignature was moved onto this checkpoint, which so has no quorum either."""
    return bundle_of(story, _ran(story), story.cosigned(text="another checkpoint\n"))


@CASES.invalid(_NO_QUORUM)
def c4_no_cosignature(story: Story) -> JsonObject:
    """The trust file demands one cosignature, and the checkpoint has none. That is nobody's violation."""
    story.trust_witness()
    return bundle_of(story, _ran(story))


@CASES.violates("L0 TRUST_ROOT_MISMATCH")
def l0_other_ledger(story: Story) -> JsonObject:
    """A sound bundle from another ledger than the one that the trust file pins."""
    story.attachments["trust.json"] = jsonl([Story("example.com/other").trust])
    return bundle_of(story, _ran(story))


# In the cases below the result is not valid, by its own failure or by inheriting the call's.


@CASES.violates("A6 PAYLOAD_HASH_MISMATCH", gaps=["unknown-outcome"], without=_DISCLOSED)
def a6_other_payload(story: Story) -> JsonObject:
    """The disclosed arguments are not the ones that were checked."""
    bundle = bundle_of(story, _ran(story), disclose=_CALL_AND_RESULT)
    return edited(bundle, {"disclosed.payload.arguments.path": "/srv/docs/b.txt"})


@CASES.violates("A6 PAYLOAD_HASH_MISMATCH", gaps=["unknown-outcome"], without=_DISCLOSED)
def a6_other_result(story: Story) -> JsonObject:
    """The disclosed result is not the one that was signed."""
    bundle = bundle_of(story, _ran(story), disclose=_CALL_AND_RESULT)
    return edited(bundle, {"disclosed.result.result.done": False})


@CASES.violates("A6 PAYLOAD_HASH_MISMATCH", gaps=["unknown-outcome"], without=_DISCLOSED)
def a6_result_without_its_receipt(story: Story) -> JsonObject:
    """The bundle discloses a result, and leaves out the entry that has its hash."""
    call = story.call()
    story.leave_out(story.result(call))
    return bundle_of(story, call, disclose=_CALL_AND_RESULT)


@CASES.violates("A5 RESULT_WITHOUT_VALID_BOUNDARY")
def a5_second_result(story: Story) -> JsonObject:
    """The call has two results."""
    return bundle_of(story, _ran(story, _ran(story)))


@CASES.violates("P2 APPROVAL_REQUIRED", gaps=["unknown-outcome"])
def p2_retry_of_an_unapproved_call(story: Story) -> JsonObject:
    """The call that the retry repeats lacked its approval."""
    first = story.call(token_with(story, approve_when=["always"]), idempotency_key="k")
    return bundle_of(story, story.retry(_ran(story, first)))


@CASES.violates("B1 TOKEN_NOT_FOUND", gaps=["unknown-outcome"])
def b1_token_left_out(story: Story) -> JsonObject:
    """The bundle lacks the call's token."""
    return bundle_of(story, _ran(story, story.call(story.leave_out(story.token()))))


@CASES.violates("B9 TOKEN_REVOKED", gaps=["unknown-outcome"])
def b9_token_revoked(story: Story) -> JsonObject:
    """The gateway allows a call after its token was revoked."""
    token = story.token()
    story.revoke(token)
    return bundle_of(story, _ran(story, story.call(token)))


@CASES.violates("K3 CONSTRAINT_VIOLATED", gaps=["unknown-outcome"], without=_DISCLOSED)
def k3_call_outside_a_constraint(story: Story) -> JsonObject:
    """The disclosed arguments break the token's constraint."""
    return bundle_of(story, _under_a_constraint(story), disclose=_CALL_AND_RESULT)


@CASES.violates("Z6 OPENING_MISMATCH", gaps=["unopened-policy", "unknown-outcome"], without=_DISCLOSED)
def z6_milder_call_committed(story: Story) -> JsonObject:
    """The gateway commits to 1 and sends 8000, and the call is opened."""
    return bundle_of(story, _ran(story, Private(story).understate()), disclose=(*_CALL_AND_RESULT, "opening"))


# What a bundle cannot show: each of these is a fault that passes, and a gap says so.


@CASES.passes(gaps=["unseen-arguments"])
def k3_call_outside_a_constraint_undisclosed(story: Story) -> JsonObject:
    """The arguments break the token's constraint, and the bundle has only their hash."""
    return bundle_of(story, _under_a_constraint(story))


@CASES.passes()
def b9_revocation_left_out(story: Story) -> JsonObject:
    """The gateway allows a call after its token was revoked, and leaves the revocation out of the bundle."""
    token = story.token()
    story.leave_out(story.revoke(token))
    return bundle_of(story, _ran(story, story.call(token)))


@CASES.passes(without=["unwitnessed", "own-clock"])
def b6_key_revocation_left_out(story: Story) -> JsonObject:
    """A thief appends a call by a revoked key, witnesses cosign the ledger, and the bundle omits the revocation."""
    token, stolen = story.token(), story.keys[GATEWAY]
    story.register(GATEWAY, name="next")
    story.leave_out(story.revoke_key(GATEWAY))
    call = _ran(story, story.call(token))
    assert call["executingAgentKeyId"] == stolen.key_id
    story.keys[GATEWAY] = story.keys["next"]
    return bundle_of(story, call, story.cosigned())


@CASES.passes()
def b12_earlier_use_left_out(story: Story) -> JsonObject:
    """The call has the nonce of an earlier call, which the bundle leaves out."""
    token = story.token()
    first = story.leave_out(story.call(token))
    return bundle_of(story, _ran(story, story.call(token, edits={"nonce": first["nonce"]})))


@CASES.passes(gaps=["unseen-predecessor"])
def h5_replaced_root_is_left_out(story: Story) -> JsonObject:
    """The call's root replaces one that the bundle does not hold."""
    earlier = story.root()
    story.leave_out(earlier)
    story.leave_out(story.revoke(earlier))
    return bundle_of(story, _ran(story, story.call(story.token(successor(story, earlier)))))


@CASES.passes(gaps=["unseen-precedent"])
def after_a_call_that_is_left_out(story: Story) -> JsonObject:
    """A write that needs approval after a read. The whole ledger shows that read, and the bundle cannot."""
    token = watchful_token(story)
    story.leave_out(story.call(token, READ))
    call = story.call(token, WRITE)
    story.result(call)
    return bundle_of(story, call)
