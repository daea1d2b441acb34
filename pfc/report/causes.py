"""What a failure code means, for a reader who knows no cryptography, and whether it shows who is at fault."""

from collections.abc import Collection, Iterable

from pfc.format.acts import Act
from pfc.format.codes import INTEGRITY_CODES, Code, Failure
from pfc.format.entries import Entry
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary, Result
from pfc.format.times import parse_time
from pfc.verify.rules.checkpoints import SIGNED_BY_THE_LEDGER
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import RECORDED

# Each must read as true of a refusal, where it is the reason, and of a violation, where it is what went wrong.
CAUSES: dict[str, str] = {
    Code.INVALID_SIGNATURE: "a record does not match its signature",
    Code.UNKNOWN_KEY: "a record names a key that is not registered",
    Code.MALFORMED_ARTIFACT: "a record is not in the proper form",
    Code.CHAIN_INTEGRITY_VIOLATION: "records were changed, removed, added or put in another order",
    Code.KEY_OWNER_MISMATCH: "a record is signed with the key of someone who may not sign it",
    Code.AGENT_MISMATCH: "the authority was given to another agent",
    Code.ROOT_RECEIPT_NOT_FOUND: "the grant that it rests on is not in the ledger",
    Code.TOKEN_NOT_FOUND: "the delegation that it rests on is not in the ledger",
    Code.PARENT_HASH_MISMATCH: "a record that it rests on is not the one that it was signed against",
    Code.PAYLOAD_HASH_MISMATCH: "the disclosed arguments or result are not the recorded ones",
    Code.OBSERVED_REQUEST_MISMATCH: "what ran is not what was checked",
    Code.RESULT_WITHOUT_VALID_BOUNDARY: "there is a result, but no record that its call was checked",
    Code.RESULT_FOR_BLOCKED_BOUNDARY: "the call was refused, and yet it has a result",
    Code.KEY_NOT_YET_ACTIVE: "a key was used before its start date",
    Code.ISSUER_KEY_EXPIRED: "the issuer's key had expired",
    Code.ISSUER_KEY_REVOKED: "the issuer's key had been revoked",
    Code.DELEGATEE_KEY_EXPIRED: "the recipient's key had expired",
    Code.DELEGATEE_KEY_REVOKED: "the recipient's key had been revoked",
    Code.EXECUTING_AGENT_KEY_EXPIRED: "the gateway's key had expired",
    Code.EXECUTING_AGENT_KEY_REVOKED: "the gateway's key had been revoked",
    Code.TIMING_VIOLATION: "the dates do not fit together",
    Code.SCOPE_EXCEEDS_PARENT: "more was handed on than had been granted",
    Code.ROOT_RECEIPT_EXPIRED: "the grant had expired",
    Code.ROOT_RECEIPT_REVOKED: "the grant had been revoked",
    Code.USAGE_LIMIT_EXCEEDED: "the grant was handed on more often than it allows",
    Code.TOKEN_EXPIRED: "the delegation had expired",
    Code.TOKEN_REVOKED: "the delegation had been revoked",
    Code.NONCE_ALREADY_SEEN: "the same request had been sent before",
    Code.IDEMPOTENCY_CONFLICT: "its retry key belongs to another call",
    Code.ACTION_NOT_PERMITTED: "this tool or operation had not been granted to the caller",
    Code.TARGET_NOT_PERMITTED: "this tool or operation had not been granted to the caller",
    Code.FRESHNESS_VIOLATION: "it was checked against an old or a different history",
    Code.VERIFIER_VERSION_MISMATCH: "it was checked by another version of the rules",
    Code.POLICY_NOT_FOUND: "it was checked against other terms than those of its grant",
    Code.UNKNOWN_EXTENSION: "it carries a term that this version of pfc cannot check",
    Code.ORIGIN_MISMATCH: "the grant was made for another ledger",
    Code.INVALID_RETRY: "it is called a retry, but does not repeat an allowed call",
    Code.INVALID_CONTINUATION: "it does not properly continue an earlier call",
    Code.INVALID_REQUEST: "the request was not well formed",
    Code.CALLER_NOT_AUTHENTICATED: "the caller did not prove that the grant was theirs to use",
    Code.CONSTRAINT_VIOLATED: "the arguments were outside the grant's limits",
    Code.TOOL_CHANGED: "the tool had changed since it was granted",
    Code.BUDGET_EXCEEDED: "it went beyond a budget",
    Code.SPENDING_MISSTATED: "the amount charged to a budget is not the call's own",
    Code.APPROVAL_REQUIRED: "it needed an approval that it did not have",
    Code.APPROVAL_DENIED: "an approver had denied it",
    Code.APPROVAL_ALREADY_USED: "its approval had been used before",
    Code.INVALID_APPROVAL: "an approval does not cover the call",
    Code.CONSENT_REQUIRED: "it needed a person's signature and had none",
    Code.INVALID_CONSENT: "a person's signature does not cover it",
    Code.AUTHORIZATION_DENIED: "the private policy does not allow it",
    Code.INVALID_POLICY_STATE: "the private policy was missing or unusable",
    Code.PROOF_MISSING: "it has no proof that the private policy allows it",
    Code.INVALID_PROOF: "its proof does not show that the private policy allows it",
    Code.NULLIFIER_ALREADY_USED: "its hidden approval had been used before",
    Code.OPENING_MISMATCH: "what was disclosed is not what the proof is about",
    Code.TRUST_ROOT_MISMATCH: "this is not the ledger that the trust file names",
    Code.WITNESS_QUORUM_NOT_MET: "too few of the trusted witnesses have confirmed the history",
}

# Whoever holds honest files can bring these about with no key: an entry's links and time are not signed, and
# neither are the files beside a ledger. Any other fault may then be a mere consequence.
_OPEN_TO_ANYONE = (INTEGRITY_CODES - {Code.OBSERVED_REQUEST_MISMATCH, Code.RESULT_FOR_BLOCKED_BOUNDARY}) | {
    Code.FRESHNESS_VIOLATION,
    Code.OPENING_MISMATCH,
    Code.TIMING_VIOLATION,
    Code.TRUST_ROOT_MISMATCH,
}
# Whoever holds a bundle can also leave out an approval, an earlier call, a credential or a reset of the clock.
_OPEN_IN_A_BUNDLE = _OPEN_TO_ANYONE | {
    Code.BUDGET_EXCEEDED,
    Code.INVALID_APPROVAL,
    Code.INVALID_CONSENT,
    Code.INVALID_CONTINUATION,
    Code.INVALID_RETRY,
}
# The other rules that go by the time at which their entry was recorded.
_RULES_OF_TIME = {"H2", "T11", "T12", "R5", "Q2", "P2", "N9", "N10"}
_RULES_OF_EXPIRING_CONSENT = {"N1", "N5"}


def causes(codes: Iterable[str]) -> str:
    """As one clause. A code that only a gateway knows stands as it is."""
    return "; ".join(dict.fromkeys(CAUSES.get(code, code) for code in codes))


def first_causes(codes: Collection[str]) -> str:
    """Those of a violation. Where some may be an edit, the others may only follow from it, and go unsaid."""
    return causes([code for code in codes if code in _OPEN_TO_ANYONE] or codes)


def may_be_an_edit(
    state: LedgerState | None, failures: Iterable[Failure], entry: Entry | None = None
) -> bool:
    """Whether a violation could be the work of anyone who had the files, and so accuses no signer.

    `entry` is the one at fault, for a caller whose state does not hold it yet.
    """
    if state is None or state.is_reference:  # Nobody signs a reference ledger's revocations, or its keys.
        return True
    open_codes = _OPEN_IN_A_BUNDLE if state.is_excerpt else _OPEN_TO_ANYONE
    # A checkpoint that the ledger's keys do not vouch for is an outsider's, and says nothing against a call.
    return any(
        failure.code in open_codes
        or failure.rule == SIGNED_BY_THE_LEDGER.id
        or _may_be_redated(state, failure, entry)
        for failure in failures
        if failure.rule != RECORDED
    )


def _may_be_redated(state: LedgerState, failure: Failure, entry: Entry | None) -> bool:
    """Whether the fault may rest on the entry's time, where no signature vouches for that."""
    if failure.rule not in _RULES_OF_TIME | _RULES_OF_EXPIRING_CONSENT:
        return False
    if entry is None:
        stored = state.artifacts.get(failure.artifact_id)
        if stored is None or failure.rule in ("N5", "N9", "N10"):  # An act's, whose entry is not at hand.
            return True
        entry = state.entries.load(stored.position)
    match fact := entry.fact:
        case Root() | Act() if failure.rule in _RULES_OF_EXPIRING_CONSENT and fact.consented is not None:
            return parse_time(fact.consented.consent.statement.expires_at) <= entry.recorded_at
        case Root() | Token() | Boundary():
            return fact.issued_at != entry.recorded_at
        case Result():
            return fact.completed_at != entry.recorded_at
        case Act():
            return fact.head.captured_at != entry.recorded_at
    return True
