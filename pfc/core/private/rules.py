"""Rules for the calls under a private policy.

The curve arithmetic is imported inside the rules, so that a ledger with no private policy never loads it.
"""

from collections.abc import Sequence

from pfc.core.codes import Code
from pfc.core.facts import Token
from pfc.core.private.models import OPENING_PART
from pfc.core.rules import shared
from pfc.core.rules.base import HOLDS, Findings, Rule, fails, not_established
from pfc.core.rules.boundary_case import BoundaryCase
from pfc.core.text import quoted
from pfc.core.times import SECOND

UNOPENED_POLICY = "What the private policy allows: a proof shows only that it was obeyed"
UNOPENED_CALL = (
    "That the committed connector, tool, resource and amount are those of the payload: "
    "this needs the payload and its opening"
)
UNCHECKED_PROOF = "That the proof holds: it was not checked"
PROOF_RULE = "Z2"


def agent_of(path: Sequence[Token]) -> str:
    """Who a private policy takes the caller to be. The first token decides, so no holder can rename itself."""
    return path[-1].extensions.caller_name or path[-1].holder


def proof_is_present(case: BoundaryCase) -> Findings:
    """An allowed call under a private policy has a proof, unless it repeats or continues one that has."""
    extensions = case.boundary.extensions
    if case.root.extensions.private_policy is None and extensions.policy_proof is None:
        return HOLDS
    earlier = extensions.retry_of or (extensions.continues and extensions.continues.receipt_id)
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
    if stored is not None and any(failure.rule.startswith("Z") for failure in stored.failures):
        return fails(Code.PROOF_MISSING, f"it rests on {quoted(earlier)}, which has no valid proof")
    return HOLDS


def proof_holds(case: BoundaryCase) -> Findings:
    """The proof holds for the root's policy, the token's agent and this receipt, up to its `notAfter`."""
    boundary = case.boundary
    policy, proof = case.root.extensions.private_policy, boundary.extensions.policy_proof
    if policy is None or proof is None:
        return HOLDS
    if boundary.issued_at > proof.not_after * SECOND:
        return fails(Code.INVALID_PROOF, "the call is dated after its proof lapsed")
    if not case.checks_proofs:
        return not_established(UNCHECKED_PROOF)
    from pfc.core.private.proofs import agent_fault, receipt_fault

    fault = agent_fault(proof, agent_of(case.path))
    if fault is None and boundary.hash not in case.state.proven_ahead:
        fault = receipt_fault(case.root, boundary)
    return fails(Code.INVALID_PROOF, fault) if fault else not_established(UNOPENED_POLICY)


def nullifier_is_new(case: BoundaryCase) -> Findings:
    """No earlier allowed call has this nullifier."""
    proof = case.boundary.extensions.policy_proof
    position = None if proof is None else case.state.nullifiers.position(proof.nullifier)
    if position is None:
        return HOLDS
    return fails(Code.NULLIFIER_ALREADY_USED, f"entry {position} has the same nullifier")


def approver_is_fit(case: BoundaryCase) -> Findings:
    """The policy's approver key is active, and is not the gateway's. Any private call may rest on it."""
    policy = case.root.extensions.private_policy
    approver = None if policy is None else case.state.keys.get(policy.approver_key_id)
    if approver is None:
        return HOLDS
    if approver.owner == case.boundary.agent:
        return fails(Code.KEY_OWNER_MISMATCH, "the gateway is the private policy's own approver")
    return shared.active_at(case.state, approver.id, case.boundary.issued_at, "ISSUER")


def openings_match(case: BoundaryCase) -> Findings:
    """A disclosed opening opens the call's commitments, to the values in its disclosed payload."""
    proof = case.boundary.extensions.policy_proof
    documents = [item.value for item in case.disclosed if item.part == OPENING_PART]
    if proof is None:
        return fails(Code.OPENING_MISMATCH, "the call has no commitments to open") if documents else HOLDS
    from pfc.core.private.openings import CALL_FIELDS, OpeningError, check_against_payload, checked_openings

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
    return HOLDS if payloads and opened.keys() >= set(CALL_FIELDS) else not_established(UNOPENED_CALL)


PRIVATE_RULES: tuple[Rule[BoundaryCase], ...] = (
    Rule(PROOF_RULE, proof_is_present, (Code.PROOF_MISSING, Code.INVALID_PROOF)),
    Rule("Z3", proof_holds, (Code.INVALID_PROOF,)),
    Rule("Z4", nullifier_is_new, (Code.NULLIFIER_ALREADY_USED,)),
    Rule("Z5", approver_is_fit, (Code.KEY_OWNER_MISMATCH, *shared.activity_codes("ISSUER"))),
    Rule("Z6", openings_match, (Code.OPENING_MISMATCH,), always=True, needs_disclosure=True),
)
