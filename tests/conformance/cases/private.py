"""Cases for private policies."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

from pfc.format.canonical import JsonObject
from pfc.format.commitments import PRIVATE_TARGET, CommittedPolicy
from pfc.format.envelopes import PAYLOADS_FORMAT
from pfc.format.grants import Token
from pfc.home import APPROVER, GATEWAY
from pfc.policy.approvals import PROOF_SECONDS, Attempt, proof_deadline, sign_approval
from pfc.policy.grants import PrivateGrant
from pfc.policy.proving import Draft
from pfc.policy.rules import policy_of
from pfc.policy.store import HeldPolicy, committed_policy
from pfc.verify.openings import PrivateCall
from pfc.zk.group import Point
from pfc.zk.statement import SecretPolicy
from tests.conformance.builder import HOUR, READ, Edits, Story, edited
from tests.conformance.case import Cases
from tests.conformance.cases.terms import DISCLOSED, limited

CASES = Cases()

_POLICY = policy_of(
    {"rule": [{"tool": "pay", "max": 5000, "threshold": 4000}], "fields": {"pay": {"amount": "amount"}}}
)
_FALSE_PROOF = "Z3 INVALID_PROOF"
# A proof that holds says nothing of what the policy is. With no opening, its call and its approval are unchecked.
_PROVEN, _UNOPENED = ["unopened-policy"], ["unopened-call", "unseen-denial"]


def _payment(amount: int) -> PrivateCall:
    return PrivateCall(connector="bank", tool="pay", arguments={"amount": amount})


class Private:
    """A root whose policy allows payments up to 5000, with approval above 4000. Anyone can compute its secret."""

    def __init__(
        self, story: Story, approver: str = APPROVER, tools: tuple[str, ...] = (), edits: Edits = None
    ) -> None:
        self._story, self._approver = story, story.keys[approver]
        secret = SecretPolicy(_POLICY.rows, hashlib.sha256(b"pfc public test policy").digest())
        self._held = HeldPolicy(_POLICY, secret, secret.publish(Point(self._approver.public_key)), Path())
        self._committed = committed_policy(self._held.public, self._approver.key_id)
        extensions = edited({"origin": story.settings.origin, "privatePolicy": self._committed}, edits)
        self.root = story.root((PRIVATE_TARGET, *tools), extensions=extensions)

    def token(self, **extensions: object) -> JsonObject:
        return self._story.token(self.root, [PRIVATE_TARGET], extensions=extensions)

    def proof(
        self,
        token: JsonObject,
        amount: int,
        *,
        approved: bool = False,
        sent: PrivateCall | None = None,
        seed: str = "",
    ) -> JsonObject:
        """For the next call, whether or not the policy allows it. `sent` is the payload's call, if another."""
        story, call, facts = self._story, _payment(amount), self._story.facts_of(token)
        assert isinstance(facts, Token)
        committed = CommittedPolicy.model_validate(self._committed)
        grant = PrivateGrant(story.settings.origin or "", "", facts, GATEWAY, committed)
        (receipt_id, nonce), salt = story.next_call(), "0" * 32
        secrets = {"salt": salt, "seed": hashlib.sha256((seed or receipt_id).encode()).hexdigest()}
        attempt = Attempt.model_validate(
            {"receiptId": receipt_id, **secrets, "fields": _POLICY.fields["pay"]}
        )
        draft = Draft(grant, self._held, call, attempt, call.payload(salt))
        if sent is not None:
            draft = replace(draft, payload=sent.payload(salt))
        approval = sign_approval(grant, call, attempt, self._approver, story.now, HOUR) if approved else None
        opening = draft.opening(approved=approved)
        story.payloads.append({"receiptId": receipt_id, "opening": opening, "format": PAYLOADS_FORMAT})
        context = draft.context(nonce, proof_deadline(story.now))
        return draft.prove(0, context, approval, entropy=bytes(32)).model_dump(by_alias=True)

    def call(
        self,
        token: JsonObject,
        amount: int,
        proof: JsonObject | None,
        key: str | None = None,
        **extensions: str,
    ) -> JsonObject:
        stated = {**extensions, **({"policyProof": proof} if proof else {})}
        payment = dict(_payment(amount))
        return self._story.call(token, PRIVATE_TARGET, payment, idempotency_key=key, extensions=stated)

    def pay(self, amount: int, *, approved: bool = False) -> JsonObject:
        token = self.token()
        return self.call(token, amount, self.proof(token, amount, approved=approved))

    def understate(self) -> JsonObject:
        token = self.token()
        return self.call(token, 8000, self.proof(token, 1, sent=_payment(8000)))


@CASES.violates("Z1 INVALID_POLICY_STATE")
def z1_commitment_is_not_that_of_the_rows(story: Story) -> JsonObject:
    """The root states one commitment, and holds the rows of another."""
    return Private(story, edits={"privatePolicy.commitment": "0" * 64}).root


@CASES.violates("Z1 INVALID_POLICY_STATE")
def z1_root_also_names_a_tool(story: Story) -> JsonObject:
    """A root has both a private policy and a tool in the clear."""
    return Private(story, tools=(READ,)).root


@CASES.violates("Z1 UNKNOWN_KEY")
def z1_approver_is_not_registered(story: Story) -> JsonObject:
    """The policy's approver has a key id that the ledger does not know."""
    return Private(story, edits={"privatePolicy.approverKeyId": "key_unknown"}).root


@CASES.violates("Z2 PROOF_MISSING")
def z2_no_proof(story: Story) -> JsonObject:
    """The gateway allows a private call with no proof."""
    private = Private(story)
    return private.call(private.token(), 2750, None)


@CASES.violates("Z2 PROOF_MISSING")
def z2_retry_of_a_call_with_no_proof(story: Story) -> JsonObject:
    """A retry needs no proof of its own, but the call that it repeats had none."""
    private = Private(story)
    token = private.token()
    first = private.call(token, 2750, None, "once")
    return private.call(token, 2750, None, "once", retryOf=first["receiptId"])


@CASES.passes(gaps=[*_PROVEN, *_UNOPENED, "unproven-leg"])
def z2_later_leg(story: Story) -> JsonObject:
    """One approved payment has a second leg, which no proof covers."""
    return story.next_leg(Private(story).pay(4500, approved=True))


@CASES.violates("Z2 INVALID_PROOF", gaps=_UNOPENED)
def z2_proof_under_no_policy(story: Story) -> JsonObject:
    """A call under an ordinary grant shows a proof, to look as if a policy had allowed it."""
    private = Private(story)
    proof = private.proof(private.token(), 2750)
    return story.call(extensions={"policyProof": proof})


@CASES.invalid("Z2 INVALID_PROOF")
def z2_refusal_with_a_proof(story: Story) -> JsonObject:
    """The gateway refuses a good call for a proof that it added itself. For the ledger that is a note."""
    private = Private(story)
    proof = private.proof(private.token(), 2750)
    story.payloads.clear()
    return story.call(extensions={"policyProof": proof}, refused=["INVALID_PROOF"])


@CASES.passes(args=DISCLOSED, gaps=[*_PROVEN, "unseen-denial"])
def z3_approved_call(story: Story) -> JsonObject:
    """An approved payment of the maximum, in the last millisecond of its proof, with its opening."""
    private = Private(story)
    token = private.token()
    proof = private.proof(token, 5000, approved=True)
    story.wait(PROOF_SECONDS * 1000)
    return private.call(token, 5000, proof)


@CASES.violates(_FALSE_PROOF, gaps=_UNOPENED)
def z3_above_the_threshold_unapproved(story: Story) -> JsonObject:
    """The gateway runs the prover on a payment of 4001 that nobody approved."""
    return Private(story).pay(4001)


@CASES.violates(_FALSE_PROOF, gaps=_UNOPENED)
def z3_above_the_maximum_approved(story: Story) -> JsonObject:
    """The approver signs a payment of 5001, and the gateway runs the prover on it."""
    return Private(story).pay(5001, approved=True)


@CASES.violates(_FALSE_PROOF, gaps=_UNOPENED)
def z3_transplanted_proof(story: Story) -> JsonObject:
    """A true proof for a payment of 1 is put on the receipt of a payment of 8000."""
    private = Private(story)
    token = private.token()
    return private.call(token, 8000, private.proof(token, 1))


@CASES.violates(_FALSE_PROOF, gaps=_UNOPENED)
def z3_proof_for_another_agent(story: Story) -> JsonObject:
    """The token names one caller, and the proof is about another."""
    private = Private(story)
    token = private.token(callerName="intern")
    return private.call(token, 2750, private.proof(token, 2750))


@CASES.violates(_FALSE_PROOF, gaps=_UNOPENED)
def z3_lapsed_proof(story: Story) -> JsonObject:
    """The call is dated a millisecond after its proof's `notAfter`."""
    private = Private(story)
    token = private.token()
    proof = private.proof(token, 2750)
    story.wait(PROOF_SECONDS * 1000 + 1)
    return private.call(token, 2750, proof)


@CASES.violates("Z4 NULLIFIER_ALREADY_USED", gaps=_PROVEN + _UNOPENED)
def z4_approval_used_twice(story: Story) -> JsonObject:
    """The gateway makes a second true proof from one approval."""
    private = Private(story)
    token = private.token()
    private.call(token, 4500, private.proof(token, 4500, approved=True, seed="one request"))
    return private.call(token, 4500, private.proof(token, 4500, approved=True, seed="one request"))


@CASES.violates("Z5 ISSUER_KEY_REVOKED", gaps=_PROVEN + _UNOPENED)
def z5_approver_key_revoked(story: Story) -> JsonObject:
    """A call follows the revocation of the approver's key. Nobody can tell whether it rests on that key."""
    private = Private(story)
    story.revoke_key(APPROVER)
    return private.pay(2750)


@CASES.violates("Z5 KEY_OWNER_MISMATCH", gaps=_PROVEN + _UNOPENED)
def z5_gateway_approves_itself(story: Story) -> JsonObject:
    """The policy's approver is the gateway."""
    return Private(story, approver=GATEWAY).pay(4500, approved=True)


@CASES.passes(gaps=_PROVEN + _UNOPENED)
def z6_milder_call_committed_and_not_opened(story: Story) -> JsonObject:
    """The gateway commits to 1 and sends 8000. With no opening, that is only listed as not established."""
    return Private(story).understate()


@CASES.passes(args=DISCLOSED, gaps=_PROVEN)
def z6_opened_as_unapproved(story: Story) -> JsonObject:
    """The opening shows that the call used no approval, so no denial can bear on it."""
    return Private(story).pay(2750)


@CASES.violates("Z6 OPENING_MISMATCH", args=DISCLOSED, gaps=_PROVEN)
def z6_milder_call_committed(story: Story) -> JsonObject:
    """The gateway commits to 1 and sends 8000, and the call is opened."""
    return Private(story).understate()


@CASES.violates("Z6 OPENING_MISMATCH", args=DISCLOSED, gaps=_PROVEN)
def z6_false_opening(story: Story) -> JsonObject:
    """The gateway commits to 1, sends 8000, and says that the commitment holds 8000."""
    call = Private(story).understate()
    story.payloads[0] = edited(story.payloads[0], {"opening.opened.amount.value": "8000"})
    return call


@CASES.violates("Z6 OPENING_MISMATCH", args=DISCLOSED, gaps=_PROVEN)
def z6_payload_nests_too_deep(story: Story) -> JsonObject:
    """The payload's text nests 201 levels, so it holds no call. The gateway should have refused."""
    private, memo = Private(story), json.loads("[" * 199 + "]" * 199)
    token = private.token()
    deep = PrivateCall(connector="bank", tool="pay", arguments={"amount": 1, "memo": memo})
    proof = private.proof(token, 1, sent=deep)
    return story.call(token, PRIVATE_TARGET, dict(deep), extensions={"policyProof": proof})


@CASES.violates("Z7 INVALID_POLICY_STATE")
def z7_constraint_under_a_private_policy(story: Story) -> JsonObject:
    """A token under a private policy has a constraint, which shows an argument's name and its limit."""
    return Private(story).token(**limited(args=["amount <= 10"]))


@CASES.violates("Z7 INVALID_POLICY_STATE")
def z7_holder_renames_the_caller(story: Story) -> JsonObject:
    """A delegated token names another caller, to come under that agent's rules."""
    parent = Private(story).token(maxDepth=1)
    return story.token(parent, [PRIVATE_TARGET], issuer=GATEWAY, extensions={"callerName": "treasurer"})
