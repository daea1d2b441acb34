"""Rules for a root with a private policy, and for the tokens and calls under it.

The ledger holds only a commitment to such a policy, and each allowed call carries a zero-knowledge proof that the
policy allows it. Checking that proof is the one costly step, so a `ProofChecker` is handed in. The curve arithmetic
is imported inside functions, so that a ledger with no private policy never loads it.
"""

from collections.abc import Sequence
from typing import Any

from pfc.format.codes import Code, Failure
from pfc.format.commitments import PRIVATE_ACTION, PRIVATE_TARGET, CommittedPolicy, PolicyProof
from pfc.format.envelopes import OPENING_PART
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary
from pfc.format.terms.models import Terms
from pfc.format.text import quoted
from pfc.format.times import SECOND
from pfc.verify import gaps
from pfc.verify.rules import shared
from pfc.verify.rules.base import HOLDS, SETTLED, Findings, Rule, fails
from pfc.verify.rules.cases import BoundaryCase, RootCase, TokenCase
from pfc.verify.state import LedgerState, Stored


def private_policy_of(state: LedgerState, token: Token) -> CommittedPolicy | None:
    root = state.artifacts.find(token.root_id, Root)
    return None if root is None else root.extensions.private_policy


def terms_fault(terms: Terms) -> str | None:
    """Why these terms cannot bind a private call. Budgets on the number of calls can."""
    if terms.constraints:
        return "a constraint would show arguments in the ledger: use `resource` or `max` in the policy"
    if any(budget.field for budget in terms.budgets):
        return "a budget on a sum would show each amount in the ledger: use `max` in the policy"
    if terms.approvals:
        return "an approval rule would show each approval in the ledger: use `approval` or `threshold` in the policy"
    if terms.holder_key_id is not None:
        return "a holder cannot sign a private call, whose hash only the gateway can work out: use a bearer secret"
    if any(budget.target not in (None, PRIVATE_TARGET) for budget in terms.budgets):
        return "a budget cannot name a tool, since the ledger does not show which one is called"
    return None


def policy_is_sound(case: RootCase) -> Findings:
    """A private policy is well formed, has a registered approver, and stands beside no term that would leak it."""
    state, root = case.state, case.root
    policy = root.extensions.private_policy
    if policy is None:
        return HOLDS
    from pfc.verify.proofs import policy_fault  # Loads the curve arithmetic.

    approver = state.keys.get(policy.approver_key_id)
    if approver is None or approver.public.hex() != policy.approver_key:
        return fails(Code.UNKNOWN_KEY, "the private policy's approver key is not registered")
    if {*root.actions} != {PRIVATE_ACTION} or {*root.targets} != {PRIVATE_TARGET}:
        return _unfit("the root cannot also name tools")
    if root.extensions.origin is None:
        return _unfit("the root must name its ledger's origin")
    return _unfit(terms_fault(root.extensions) or policy_fault(policy))


def token_fits_policy(case: TokenCase) -> Findings:
    """Under a private policy it has no term that would leak it. Only the first token there may name the caller."""
    token = case.token
    is_private = case.root.extensions.private_policy is not None
    if token.extensions.caller_name is not None and (token.extensions.parent or not is_private):
        return fails(
            Code.INVALID_POLICY_STATE, "only the first token under a private policy may name the caller"
        )
    return _unfit(terms_fault(token.extensions)) if is_private else HOLDS


def _unfit(fault: str | None) -> Findings:
    return HOLDS if fault is None else fails(Code.INVALID_POLICY_STATE, f"under a private policy, {fault}")


def agent_of(path: Sequence[Token]) -> str:
    """Who a private policy takes the caller to be. The first token decides, so no holder can rename itself."""
    return path[-1].extensions.caller_name or path[-1].grantee


def proof_is_present(case: BoundaryCase) -> Findings:
    """An allowed call under a private policy has a proof, unless it repeats or continues one that has."""
    extensions = case.boundary.extensions
    if case.root.extensions.private_policy is None and extensions.policy_proof is None:
        return SETTLED
    earlier = extensions.rests_on
    is_private = case.root.extensions.private_policy is not None and case.boundary.allowed
    if extensions.policy_proof is not None:
        if is_private and not earlier:
            return HOLDS
        return fails(Code.INVALID_PROOF, "it carries a proof where none belongs")
    if not is_private:
        return HOLDS
    if not earlier:
        return fails(Code.PROOF_MISSING, "it has no proof that the private policy allows it")
    stored = case.state.artifacts.get(earlier)
    if stored is not None and any(rule.gave(failure) for failure in stored.failures for rule in _ALL):
        return fails(Code.PROOF_MISSING, _unproven(earlier))
    return HOLDS if extensions.continues is None else (gaps.UNPROVEN_LEG,)


def proven_call(state: LedgerState, stored: Stored) -> Boundary | None:
    """The call that carries the proof for an allowed one: itself, or the first that it rests on."""
    first = [stored, *state.artifacts.calls_behind(stored)][-1].artifact
    return first if isinstance(first, Boundary) and first.allowed and first.extensions.policy_proof else None


def _unproven(earlier: str) -> str:
    return f"it rests on {quoted(earlier)}, which has no valid proof"


def proof_holds(case: BoundaryCase) -> Findings:
    """The proof holds for the root's policy, the token's agent and this receipt, up to its `notAfter`."""
    boundary = case.boundary
    policy, proof = case.root.extensions.private_policy, boundary.extensions.policy_proof
    if policy is None or proof is None:
        return SETTLED
    if boundary.issued_at > proof.not_after * SECOND:
        return fails(Code.INVALID_PROOF, "the call is dated after its proof lapsed")
    if case.check_proof is None:
        return (gaps.UNCHECKED_PROOF,)
    fault = _agent_fault(proof, case.path) or case.check_proof(case.root, boundary)
    return fails(Code.INVALID_PROOF, fault) if fault else (gaps.UNOPENED_POLICY,)


def check_proof(root: Root, call: Boundary) -> str | None:
    """The `ProofChecker` that does the arithmetic here and now."""
    from pfc.verify.proofs import receipt_fault

    return receipt_fault(root, call)


def _agent_fault(proof: PolicyProof, path: Sequence[Token]) -> str | None:
    from pfc.verify.proofs import agent_fault

    return agent_fault(proof, agent_of(path))


def deferred_failures(state: LedgerState, stored: Stored) -> list[Failure]:
    """What a call's failures lack, if it rests on a proof that was left unchecked when it was recorded."""
    call, first = stored.artifact, proven_call(state, stored)
    if (
        first is None
        or (proof := first.extensions.policy_proof) is None
        or first.id not in state.unchecked_proofs
    ):
        return []
    token, root = state.artifacts.find(first.token_id, Token), state.artifacts.find(first.root_id, Root)
    if token is None or root is None or root.extensions.private_policy is None:
        return []
    if (fault := _agent_fault(proof, state.artifacts.path(token)) or check_proof(root, first)) is None:
        return []
    unproven = (
        [] if first is call else [PROOF_IS_PRESENT.failure(Code.PROOF_MISSING, call.id, _unproven(first.id))]
    )
    return [*unproven, _PROOF_HOLDS.failure(Code.INVALID_PROOF, first.id, fault)]


def nullifier_is_new(case: BoundaryCase) -> Findings:
    """No earlier allowed call has this nullifier."""
    proof = case.boundary.extensions.policy_proof
    if proof is None:
        return SETTLED
    if (position := case.state.nullifiers.position(proof.nullifier)) is None:
        return HOLDS
    return fails(Code.NULLIFIER_ALREADY_USED, f"entry {position} has the same nullifier")


def approver_is_fit(case: BoundaryCase) -> Findings:
    """The policy's approver key is active, and is not the gateway's. Any private call may rest on it."""
    policy = case.root.extensions.private_policy
    approver = None if policy is None else case.state.keys.get(policy.approver_key_id)
    if approver is None:
        return SETTLED
    if approver.owner == case.boundary.agent:
        return fails(Code.KEY_OWNER_MISMATCH, "the gateway is the private policy's own approver")
    return shared.active_at(case.state, approver.id, case.boundary.issued_at, "ISSUER")


def openings_match(case: BoundaryCase) -> Findings:
    """A disclosed opening opens the call's commitments, to the values in its disclosed payload."""
    proof = case.boundary.extensions.policy_proof
    if proof is None and not case.disclosed:
        return HOLDS
    documents = [item.value for item in case.disclosed if item.part == OPENING_PART]
    if proof is None:
        return fails(Code.OPENING_MISMATCH, "the call has no commitments to open") if documents else HOLDS
    from pfc.verify.openings import CALL_FIELDS, OpeningError, check_against_payload, checked_openings

    payloads = [
        item.value
        for item in case.disclosed
        if (item.part, item.hash) == ("payload", case.boundary.payload_hash)
    ]
    try:
        opened = checked_openings(documents, proof.commitments)
        for payload in payloads[:1]:
            check_against_payload(opened, payload)
    except OpeningError as error:
        return fails(Code.OPENING_MISMATCH, str(error))
    is_opened = payloads and opened.keys() >= set(CALL_FIELDS)
    needed_no_approval = "approved" in opened and opened["approved"].value == "0"
    return [
        *([] if is_opened else [gaps.UNOPENED_CALL]),
        *([] if needed_no_approval else [gaps.UNSEEN_DENIAL]),
    ]


POLICY_IS_SOUND = Rule("Z1", policy_is_sound, (Code.INVALID_POLICY_STATE, Code.UNKNOWN_KEY))
TOKEN_FITS_POLICY = Rule("Z7", token_fits_policy, (Code.INVALID_POLICY_STATE,))
PROOF_IS_PRESENT = Rule(
    "Z2",
    proof_is_present,
    (Code.PROOF_MISSING, Code.INVALID_PROOF),
    (gaps.UNPROVEN_LEG,),
    self_inflicted=(Code.INVALID_PROOF,),
)
_PROOF_HOLDS = Rule("Z3", proof_holds, (Code.INVALID_PROOF,), (gaps.UNOPENED_POLICY, gaps.UNCHECKED_PROOF))
OPENINGS_MATCH = Rule(
    "Z6",
    openings_match,
    (Code.OPENING_MISMATCH,),
    (gaps.UNOPENED_CALL, gaps.UNSEEN_DENIAL),
    always=True,
    needs_disclosure=True,
    binds_refusals=True,
)
PROOF_RULES: tuple[Rule[BoundaryCase], ...] = (
    PROOF_IS_PRESENT,
    _PROOF_HOLDS,
    Rule("Z4", nullifier_is_new, (Code.NULLIFIER_ALREADY_USED,)),
    Rule("Z5", approver_is_fit, (Code.KEY_OWNER_MISMATCH, *shared.activity_codes("ISSUER"))),
    OPENINGS_MATCH,
)
_ALL: tuple[Rule[Any], ...] = (POLICY_IS_SOUND, TOKEN_FITS_POLICY, *PROOF_RULES)
