"""Cases for approvals and holder proofs."""

from typing import Any

from pfc.format import receipts
from pfc.format.canonical import JsonObject, canonical
from pfc.format.keys import GOVERNANCE
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR
from tests.conformance.builder import READ, Story
from tests.conformance.case import Cases
from tests.conformance.cases.terms import DISCLOSED, token_with

CASES = Cases()

_ALWAYS = ["always"]
_UNAPPROVED = ("P1 INVALID_APPROVAL", "P2 APPROVAL_REQUIRED")
_NOT_THE_HOLDER = "P3 CALLER_NOT_AUTHENTICATED"
_LIFETIME_MS = 60_000


def _answer(story: Story, token: JsonObject, kind: str = "APPROVAL", by: str = APPROVER) -> str:
    """Answer a call with no arguments."""
    answer_id = f"ans_{len(story.entries)}"
    (action, target, payload_hash), _ = story.request()
    fields = {
        "answerId": answer_id,
        "requestId": "bnd_asked",
        "tokenId": token["tokenId"],
        "action": action,
        "target": target,
        "payloadHash": payload_hash,
        "expiresAt": story.time(_LIFETIME_MS),
        "reason": "",
    }
    story.act(kind, answer_id, fields, by)
    return answer_id


def _call(story: Story, token: JsonObject, *approvals: str, arguments: Any = None) -> JsonObject:
    return story.call(token, READ, arguments, extensions={"approvals": list(approvals)})


def approved(story: Story) -> tuple[JsonObject, str]:
    token = token_with(story, approve_when=_ALWAYS)
    return token, _answer(story, token)


def approved_call(story: Story) -> JsonObject:
    return _call(story, *approved(story))


@CASES.passes()
def p1_approved_call(story: Story) -> JsonObject:
    """A call in the last millisecond of its approval."""
    token, approval = approved(story)
    story.wait(_LIFETIME_MS - 1)
    return _call(story, token, approval)


@CASES.violates(*_UNAPPROVED)
def p1_approval_expired(story: Story) -> JsonObject:
    """A call at the very instant when its approval expires."""
    token, approval = approved(story)
    story.wait(_LIFETIME_MS)
    return _call(story, token, approval)


@CASES.violates("P1 APPROVAL_ALREADY_USED", "P2 APPROVAL_REQUIRED")
def p1_approval_reused(story: Story) -> JsonObject:
    """The gateway runs the call twice on one approval."""
    token, approval = approved(story)
    _call(story, token, approval)
    return _call(story, token, approval)


@CASES.violates("P1 APPROVAL_ALREADY_USED", "P2 APPROVAL_REQUIRED")
def p1_spare_approval(story: Story) -> JsonObject:
    """Two approve where one would do, and the gateway runs the call once for each."""
    token = token_with(story, approve_when=_ALWAYS, approvers=[APPROVER, ORCHESTRATOR])
    first, spare = _answer(story, token), _answer(story, token, by=ORCHESTRATOR)
    _call(story, token, first)
    return _call(story, token, spare)


@CASES.violates(*_UNAPPROVED)
def p1_approval_of_other_arguments(story: Story) -> JsonObject:
    """The gateway changes the arguments after the approval."""
    return _call(story, *approved(story), arguments={"force": True})


@CASES.violates(*_UNAPPROVED)
def p1_used_approval_of_other_arguments(story: Story) -> JsonObject:
    """The approved call has run, and the gateway names its approval again for other arguments."""
    token, approval = approved(story)
    _call(story, token, approval)
    return _call(story, token, approval, arguments={"force": True})


@CASES.violates("P1 APPROVAL_ALREADY_USED", "P2 APPROVAL_REQUIRED")
def p1_approval_spent_on_other_arguments(story: Story) -> JsonObject:
    """The gateway names an approval for other arguments, and then for its own."""
    token, approval = approved(story)
    _call(story, token, approval, arguments={"force": True})
    return _call(story, token, approval)


@CASES.violates(*_UNAPPROVED)
def p1_approval_under_another_token(story: Story) -> JsonObject:
    """The gateway moves an approval to another token."""
    _, approval = approved(story)
    return _call(story, token_with(story, approve_when=_ALWAYS), approval)


@CASES.violates("P1 INVALID_APPROVAL", "P2 APPROVAL_DENIED")
def p1_approval_withdrawn(story: Story) -> JsonObject:
    """A denial follows the approval."""
    token, approval = approved(story)
    _answer(story, token, "DENIAL")
    return _call(story, token, approval)


@CASES.violates("P2 APPROVAL_REQUIRED")
def p2_approval_after_a_denial_is_not_named(story: Story) -> JsonObject:
    """A request is denied and then approved, and the call names no approval."""
    token = token_with(story, approve_when=_ALWAYS)
    _answer(story, token, "DENIAL")
    _answer(story, token)
    return _call(story, token)


@CASES.violates("P1 INVALID_APPROVAL", "P2 APPROVAL_DENIED")
def p1_denial_passed_off_as_approval(story: Story) -> JsonObject:
    """The call names a denial."""
    token = token_with(story, approve_when=_ALWAYS)
    return _call(story, token, _answer(story, token, "DENIAL"))


@CASES.violates(*_UNAPPROVED)
def p1_approver_key_revoked(story: Story) -> JsonObject:
    """The approver's key is revoked between the approval and the call."""
    token, approval = approved(story)
    story.revoke_key(APPROVER)
    return _call(story, token, approval)


@CASES.violates(*_UNAPPROVED)
def p1_gateway_approves_itself(story: Story) -> JsonObject:
    """Even a token that names the gateway as its approver does not let it approve."""
    token = token_with(story, approve_when=_ALWAYS, approvers=[GATEWAY])
    return _call(story, token, _answer(story, token, by=GATEWAY))


@CASES.violates("L3 KEY_OWNER_MISMATCH")
def l3_approval_by_a_stranger(story: Story) -> None:
    """An approval by a registered key that the token does not name."""
    _answer(story, token_with(story, approve_when=_ALWAYS), by=ORCHESTRATOR)


@CASES.violates("P2 APPROVAL_REQUIRED")
def p2_no_approval(story: Story) -> JsonObject:
    """The gateway passes a call that needs approval and has none."""
    return story.call(token_with(story, approve_when=_ALWAYS))


@CASES.violates("P2 APPROVAL_REQUIRED")
def p2_approval_by_governance(story: Story) -> JsonObject:
    """Governance may deny any request, but is no approver unless the token names it."""
    token = token_with(story, approve_when=_ALWAYS)
    return _call(story, token, _answer(story, token, by=GOVERNANCE))


@CASES.violates("P2 APPROVAL_REQUIRED")
def p2_one_approver_with_two_keys(story: Story) -> JsonObject:
    """Two of two must approve, and one of them signs twice."""
    story.register(APPROVER, name="second key")
    token = token_with(story, approve_when=_ALWAYS, approvers=[APPROVER, ORCHESTRATOR], quorum=2)
    return _call(story, token, _answer(story, token), _answer(story, token, by="second key"))


@CASES.violates("P2 APPROVAL_REQUIRED", args=DISCLOSED)
def p2_above_the_threshold(story: Story) -> JsonObject:
    """The payload shows an amount that needed approval."""
    return story.call(token_with(story, approve_when=["amount > 4000"]), READ, {"amount": 4000.01})


@CASES.passes(args=DISCLOSED)
def p2_at_the_threshold(story: Story) -> JsonObject:
    """An amount equal to the threshold needs no approval."""
    return story.call(token_with(story, approve_when=["amount > 4000"]), READ, {"amount": 4000})


@CASES.passes(gaps=["unseen-threshold"])
def p2_above_the_threshold_undisclosed(story: Story) -> JsonObject:
    """Without the payload, nothing shows whether the amount needed approval."""
    return story.call(token_with(story, approve_when=["amount > 4000"]), READ, {"amount": 4000.01})


@CASES.passes(gaps=["unapproved-leg"])
def p2_later_leg(story: Story) -> JsonObject:
    """An approval covers a call's arguments, and not the input that its second leg adds."""
    return story.next_leg(approved_call(story))


def _held(story: Story, holder: str = ORCHESTRATOR) -> JsonObject:
    return token_with(story, holder_key_id=story.keys[holder].key_id)


def _holder_call(
    story: Story, token: JsonObject, by: str = ORCHESTRATOR, origin: str = "", **options: Any
) -> JsonObject:
    """The holder signs a call with no arguments."""
    nonce = "nonce-of-the-holder"
    signed = receipts.holder_request(
        origin or str(story.settings.origin), token["tokenId"], story.request()[0], nonce
    )
    proof = {"caller": "holder", "holderSignature": story.keys[by].sign(canonical(signed)).hex()}
    return story.call(token, extensions=proof, edits={"nonce": nonce}, **options)


@CASES.passes()
def p3_holder_signed(story: Story) -> JsonObject:
    """The key that the token names signed the request."""
    return _holder_call(story, _held(story))


@CASES.passes(gaps=["unsigned-leg"])
def p3_later_leg(story: Story) -> JsonObject:
    """The holder signs a call's first leg, and not its second."""
    return story.next_leg(_holder_call(story, _held(story)))


@CASES.violates(_NOT_THE_HOLDER)
def p3_call_invented(story: Story) -> JsonObject:
    """The gateway makes a call that the holder never signed."""
    return story.call(_held(story))


@CASES.violates(_NOT_THE_HOLDER)
def p3_arguments_changed(story: Story) -> JsonObject:
    """The gateway puts the holder's signature on other arguments."""
    return _holder_call(story, _held(story), arguments={"force": True})


@CASES.violates(_NOT_THE_HOLDER)
def p3_signed_for_another_ledger(story: Story) -> JsonObject:
    """The holder's signature names another origin."""
    return _holder_call(story, _held(story), origin="example.com/other")


@CASES.violates(_NOT_THE_HOLDER)
def p3_gateway_is_the_holder(story: Story) -> JsonObject:
    """The gateway's own signature shows nothing of a caller."""
    return _holder_call(story, _held(story, GATEWAY), by=GATEWAY)


@CASES.violates(_NOT_THE_HOLDER)
def p3_signature_replayed_as_a_retry(story: Story) -> JsonObject:
    """The gateway runs one signed request twice, under an idempotency key of its own making."""
    token = _held(story)
    _holder_call(story, token, idempotency_key="again")
    return _holder_call(story, token, idempotency_key="again")


@CASES.violates(_NOT_THE_HOLDER)
def p3_holder_claimed_without_a_key(story: Story) -> JsonObject:
    """The receipt says that a holder called, under a token that names none."""
    return story.call(extensions={"caller": "holder"})
