"""Rules for a BoundaryReceipt: those of v0.13 (B), those that the audit adds (A), and those on its extensions (X).

A gateway runs this table on a call as if it were allowed, and refuses it if any rule fails. An audit runs the same
table on what was recorded. Rules on terms, consent and private policies have files of their own.
"""

from pfc.format.codes import Code
from pfc.format.envelopes import OPENING_PART
from pfc.format.grants import Root, Token, policy_hash
from pfc.format.receipts import Boundary, Result
from pfc.format.text import quoted
from pfc.format.times import MILLISECOND, format_time
from pfc.verify import gaps
from pfc.verify.rules import shared
from pfc.verify.rules.base import HOLDS, SETTLED, Findings, Rule, fails
from pfc.verify.rules.cases import BoundaryCase
from pfc.verify.rules.consent import CONSENT_RULES
from pfc.verify.rules.people import NEEDED_A_PERSON
from pfc.verify.rules.policies import PROOF_RULES
from pfc.verify.rules.subjects import SUBJECT_IS_THE_TOKENS
from pfc.verify.rules.terms import TERM_RULES


def token_resolves(case: BoundaryCase) -> Findings:
    """The token is earlier in the ledger, and `root.receiptId` is its root."""
    token = case.state.artifacts.find(case.boundary.token_id, Token)
    if token is None:
        named = case.boundary.token_id
        return fails(
            Code.TOKEN_NOT_FOUND, f"there is no readable token {quoted(named)}" if named else "no token"
        )
    if token.root_id != case.boundary.root_id:
        return fails(Code.CHAIN_INTEGRITY_VIOLATION, "the token hangs from another root")
    case.token = token
    return HOLDS


def root_resolves(case: BoundaryCase) -> Findings:
    """The root is earlier in the ledger and has `root.receiptHash`."""
    root = case.state.artifacts.find(case.boundary.root_id, Root)
    if root is None:
        return fails(
            Code.ROOT_RECEIPT_NOT_FOUND, f"there is no readable root {quoted(case.boundary.root_id)}"
        )
    case.root = root
    return shared.has_hash(root.id, root.hash, case.boundary.root_hash)


def token_hash_matches(case: BoundaryCase) -> Findings:
    """The token has `delegation.tokenHash`."""
    return shared.has_hash(case.token.id, case.token.hash, case.boundary.token_hash) or SETTLED


def executed_by_delegatee(case: BoundaryCase) -> Findings:
    """`executingAgent` is the token's delegatee."""
    return shared.same_agent(case.boundary.agent, case.token.grantee) or SETTLED


def signed_by_executing_agent(case: BoundaryCase) -> Findings:
    """It is signed by `executingAgent`."""
    return shared.signed_by(case.state, case.boundary.seal, case.boundary.agent)


def executing_key_active(case: BoundaryCase) -> Findings:
    """The signing key is active at `issuedAt`."""
    return shared.active_at(case.state, case.boundary.seal.key_id, case.boundary.issued_at, "EXECUTING_AGENT")


def not_before_token(case: BoundaryCase) -> Findings:
    """It is not dated before the token, beyond skew."""
    message = "the call is dated before its token"
    return shared.not_before(case.state, case.boundary.issued_at, case.token.issued_at, message)


def token_unexpired(case: BoundaryCase) -> Findings:
    """It is issued before the token expires."""
    return shared.unexpired(case.token, case.boundary.issued_at)


def token_unrevoked(case: BoundaryCase) -> Findings:
    """Neither the token nor one above it is revoked."""
    return shared.unrevoked(case.state, case.path) or SETTLED


def root_unexpired(case: BoundaryCase) -> Findings:
    """It is issued before the root expires."""
    return shared.unexpired(case.root, case.boundary.issued_at)


def root_unrevoked(case: BoundaryCase) -> Findings:
    """The root is not revoked."""
    return shared.unrevoked(case.state, (case.root,)) or SETTLED


def nonce_is_new(case: BoundaryCase) -> Findings:
    """No earlier boundary has this nonce, unless this is a safe retry."""
    position = case.state.nonces.position(case.boundary.nonce)
    if position is None or case.is_safe_retry:
        return HOLDS
    return fails(Code.NONCE_ALREADY_SEEN, f"entry {position} has the same nonce")


def idempotency_key_consistent(case: BoundaryCase) -> Findings:
    """A reused `idempotencyKey` has the same request, which makes this a safe retry."""
    if case.first_call is None or case.is_safe_retry:
        return HOLDS
    message = f"{quoted(case.first_call.id)} took this idempotency key for another request"
    return fails(Code.IDEMPOTENCY_CONFLICT, message)


def action_permitted(case: BoundaryCase) -> Findings:
    """The action is in the token's scope."""
    if case.boundary.action in case.token.actions:
        return SETTLED
    return fails(
        Code.ACTION_NOT_PERMITTED, f"the token does not grant the action {quoted(case.boundary.action)}"
    )


def target_permitted(case: BoundaryCase) -> Findings:
    """The target is in the token's scope."""
    if case.boundary.target in case.token.targets:
        return SETTLED
    return fails(
        Code.TARGET_NOT_PERMITTED, f"the token does not grant the target {quoted(case.boundary.target)}"
    )


def head_is_fresh(case: BoundaryCase) -> Findings:
    """The head is no older than the token allows, nor below that of an earlier allowed call by this key."""
    boundary = case.boundary
    age_ms = (boundary.verified_at - boundary.captured_at) / MILLISECOND
    if age_ms > case.token.max_age_ms:
        message = (
            f"the ledger head was {age_ms:,.0f} ms old, and the limit is {case.token.max_age_ms:,.0f} ms"
        )
        return fails(Code.FRESHNESS_VIOLATION, message)
    highest = case.state.highest_heads.get(boundary.seal.key_id)
    if highest is not None and boundary.head_sequence < highest:
        return fails(
            Code.FRESHNESS_VIOLATION, f"the head went back from {highest} to {boundary.head_sequence}"
        )
    return HOLDS


def status_is_consistent(case: BoundaryCase) -> Findings:
    """It is PRE_EFFECT, PASS and has no errors; or BLOCKED, FAIL and has some."""
    boundary = case.boundary
    if boundary.allowed == boundary.passed == (not boundary.recorded_codes):
        return HOLDS
    return fails(Code.MALFORMED_ARTIFACT, "its status, result and errors disagree")


def policy_hash_matches(case: BoundaryCase) -> Findings:
    """`policyHash` is the hash of the token's PolicySnapshot."""
    settings = case.state.settings
    if case.boundary.policy_hash == policy_hash(case.token, settings.verifier_version, settings.skew_ms):
        return SETTLED
    for version in settings.other_versions:
        if case.boundary.policy_hash == policy_hash(case.token, version, settings.skew_ms):
            return fails(Code.VERIFIER_VERSION_MISMATCH, f"it was checked by {quoted(version)}")
    return fails(Code.POLICY_NOT_FOUND, "policyHash is not that of the token's policy")


def head_is_real(case: BoundaryCase) -> Findings:
    """The head is an earlier entry, seen before the check, under a bound no looser than the token's."""
    boundary = case.boundary
    if not case.state.has_entry(boundary.head_sequence, boundary.head_hash):
        return fails(Code.FRESHNESS_VIOLATION, "its head is not an earlier entry of this ledger")
    if boundary.max_age_ms > case.token.max_age_ms:
        return fails(Code.FRESHNESS_VIOLATION, "its freshness bound is looser than the token's")
    if boundary.captured_at > boundary.verified_at + case.state.skew:
        return fails(Code.FRESHNESS_VIOLATION, "its head is dated after the check")
    return HOLDS


def dated_when_recorded(case: BoundaryCase) -> Findings:
    """`issuedAt` and `verifiedAt` lie within skew of the entry's `recordedAt`."""
    skew = case.state.skew
    for instant in (case.boundary.issued_at, case.boundary.verified_at):
        if abs(instant - case.recorded_at) > skew:
            times = f"{format_time(instant)}, but the ledger's time is {format_time(case.recorded_at)}"
            return fails(Code.TIMING_VIOLATION, f"the call is dated {times}")
    return HOLDS


def disclosed_payload_matches(case: BoundaryCase) -> Findings:
    """A disclosed payload has the recorded hash."""
    if not case.disclosed:
        return HOLDS
    hashes = {"payload": case.boundary.payload_hash}
    if (leg := case.boundary.extensions.continues) is not None:
        hashes["input"] = leg.input_hash
    hashed = [item for item in case.disclosed if item.part != OPENING_PART]
    return shared.disclosures_match(case.state, hashed, hashes)


def extensions_known(case: BoundaryCase) -> Findings:
    """Every extension is known to this verifier."""
    return shared.understood(case.boundary.unknown_extension) or SETTLED


def retry_repeats_a_call(case: BoundaryCase) -> Findings:
    """`retryOf` names the allowed call that has the same token, idempotency key and request."""
    named = case.boundary.extensions.retry_of
    if named is None:
        return SETTLED
    if case.first_call is not None and case.first_call.id == named and case.is_safe_retry:
        return HOLDS
    return fails(Code.INVALID_RETRY, "retryOf is not an earlier allowed call with this key and request")


def leg_continues_a_call(case: BoundaryCase) -> Findings:
    """`continues` names the last leg of the same call, which was valid and stopped to ask for input."""
    boundary, artifacts = case.boundary, case.state.artifacts
    link = boundary.extensions.continues
    if link is None:
        return SETTLED
    last = artifacts.find(link.receipt_id, Boundary)
    if last is None or (last.token_id, last.request) != (boundary.token_id, boundary.request):
        return fails(Code.INVALID_CONTINUATION, "it continues no earlier call with this token and request")
    ending = artifacts.result_of(last.id)
    if (
        ending is None
        or ending.failures
        or not (isinstance(ending.artifact, Result) and ending.artifact.unfinished)
    ):
        return fails(Code.INVALID_CONTINUATION, "the call that it continues did not stop to ask for input")
    if last.id in case.state.continued or link.leg != leg_number(last) + 1 or boundary.extensions.retry_of:
        return fails(Code.INVALID_CONTINUATION, "it is not the next leg of that call")
    return HOLDS


def leg_number(boundary: Boundary) -> int:
    return 1 if boundary.extensions.continues is None else boundary.extensions.continues.leg


def caller_is_admitted(case: BoundaryCase) -> Findings:
    """The caller is not recorded as unauthenticated, nor as a bearer of a token that has no secret."""
    caller = case.boundary.extensions.caller
    if caller == "none" or (caller == "bearer" and case.token.extensions.bearer_hash is None):
        return fails(Code.CALLER_NOT_AUTHENTICATED, "the caller did not present this token's secret")
    return SETTLED


def run_by_its_signer(case: BoundaryCase) -> Findings:
    """It never fails, but an allowed call with `runBy` was not run by the gateway that checked it."""
    return SETTLED if case.boundary.extensions.run_by is None else (gaps.CLIENT_RAN,)


_STALE = (Code.FRESHNESS_VIOLATION,)
_MISTIMED = (Code.TIMING_VIOLATION,)
_BROKEN = (Code.CHAIN_INTEGRITY_VIOLATION,)
_OTHER_HASH = (Code.PARENT_HASH_MISMATCH,)
_OTHER_POLICY = (Code.VERIFIER_VERSION_MISMATCH, Code.POLICY_NOT_FOUND)

# A rule has a name of its own where other code reports under it.
TOKEN_RESOLVES = Rule(
    "B1", token_resolves, (Code.TOKEN_NOT_FOUND, *_BROKEN), ends=True, self_inflicted=_BROKEN
)
TOKEN_UNREVOKED = Rule("B9", token_unrevoked, (Code.TOKEN_REVOKED,))
ROOT_UNREVOKED = Rule("B11", root_unrevoked, (Code.ROOT_RECEIPT_REVOKED,))
HEAD_IS_FRESH = Rule("B16", head_is_fresh, _STALE, self_inflicted=_STALE)
DISCLOSURE_MATCHES = Rule(
    "A6",
    disclosed_payload_matches,
    (Code.PAYLOAD_HASH_MISMATCH,),
    always=True,
    needs_disclosure=True,
    binds_refusals=True,
)

BOUNDARY_RULES: tuple[Rule[BoundaryCase], ...] = (
    TOKEN_RESOLVES,
    Rule(
        "B2",
        root_resolves,
        (Code.ROOT_RECEIPT_NOT_FOUND, *_OTHER_HASH),
        ends=True,
        self_inflicted=_OTHER_HASH,
    ),
    Rule("B3", token_hash_matches, _OTHER_HASH, ends=True, self_inflicted=_OTHER_HASH),
    Rule("B4", executed_by_delegatee, (Code.AGENT_MISMATCH,)),
    Rule("B5", signed_by_executing_agent, shared.SIGNED, always=True, binds_refusals=True),
    Rule("B6", executing_key_active, shared.activity_codes("EXECUTING_AGENT")),
    Rule("B7", not_before_token, _MISTIMED),
    Rule("B8", token_unexpired, (Code.TOKEN_EXPIRED,)),
    TOKEN_UNREVOKED,
    Rule("B10", root_unexpired, (Code.ROOT_RECEIPT_EXPIRED,)),
    ROOT_UNREVOKED,
    Rule("B12", nonce_is_new, (Code.NONCE_ALREADY_SEEN,)),
    Rule("B13", idempotency_key_consistent, (Code.IDEMPOTENCY_CONFLICT,)),
    Rule("B14", action_permitted, (Code.ACTION_NOT_PERMITTED,)),
    Rule("B15", target_permitted, (Code.TARGET_NOT_PERMITTED,)),
    HEAD_IS_FRESH,
    Rule("A1", status_is_consistent, (Code.MALFORMED_ARTIFACT,), always=True, binds_refusals=True),
    Rule("A2", policy_hash_matches, _OTHER_POLICY, self_inflicted=_OTHER_POLICY),
    Rule("A3", head_is_real, _STALE, self_inflicted=_STALE),
    Rule("A4", dated_when_recorded, _MISTIMED, self_inflicted=_MISTIMED),
    DISCLOSURE_MATCHES,
    Rule("X1", extensions_known, (Code.UNKNOWN_EXTENSION,), self_inflicted=(Code.UNKNOWN_EXTENSION,)),
    Rule("X5", retry_repeats_a_call, (Code.INVALID_RETRY,), self_inflicted=(Code.INVALID_RETRY,)),
    Rule("X6", leg_continues_a_call, (Code.INVALID_CONTINUATION,)),
    Rule("X7", caller_is_admitted, (Code.CALLER_NOT_AUTHENTICATED,)),
    SUBJECT_IS_THE_TOKENS,
    Rule("X9", run_by_its_signer, (), (gaps.CLIENT_RAN,)),
    *TERM_RULES,
    *CONSENT_RULES,
    *PROOF_RULES,
    NEEDED_A_PERSON,
)
