"""Rules for an ExecutionResultReceipt."""

from collections.abc import Sequence

from pfc.format.codes import Code
from pfc.format.envelopes import Disclosed
from pfc.format.grants import Token
from pfc.format.receipts import Boundary, Result
from pfc.format.text import quoted
from pfc.format.times import format_time
from pfc.verify.rules import shared
from pfc.verify.rules.base import HOLDS, Findings, Rule, fails
from pfc.verify.state import LedgerState, Stored


class ResultCase:
    """`boundary` is set by R1, which ends the checks if there is none."""

    __slots__ = ("boundary", "disclosed", "parent", "recorded_at", "result", "state")

    boundary: Boundary

    def __init__(
        self,
        state: LedgerState,
        result: Result,
        recorded_at: int,
        parent: Stored | None,
        disclosed: Sequence[Disclosed],
    ) -> None:
        self.state = state
        self.result = result
        self.recorded_at = recorded_at
        self.parent = parent
        self.disclosed = disclosed


def boundary_resolves(case: ResultCase) -> Findings:
    """The boundary is earlier in the ledger."""
    if case.parent is None or not isinstance(case.parent.artifact, Boundary):
        message = f"no readable boundary {quoted(case.result.boundary_id)} precedes it"
        return fails(Code.RESULT_WITHOUT_VALID_BOUNDARY, message)
    case.boundary = case.parent.artifact
    return HOLDS


def boundary_was_allowed(case: ResultCase) -> Findings:
    """The boundary is not BLOCKED."""
    if case.boundary.allowed:
        return HOLDS
    return fails(Code.RESULT_FOR_BLOCKED_BOUNDARY, f"the call {quoted(case.boundary.id)} was refused")


def same_agent(case: ResultCase) -> Findings:
    """It has the boundary's agent."""
    return shared.same_agent(case.result.agent, case.boundary.agent)


def same_key(case: ResultCase) -> Findings:
    """It has the boundary's key."""
    if case.result.seal.key_id == case.boundary.seal.key_id:
        return HOLDS
    return fails(Code.KEY_OWNER_MISMATCH, "the result and its boundary are signed by different keys")


def signed_by_executing_agent(case: ResultCase) -> Findings:
    """It is signed by `executingAgent`."""
    return shared.signed_by(case.state, case.result.seal, case.result.agent)


def executing_key_active(case: ResultCase) -> Findings:
    """The signing key is active at `completedAt`, and has not ended by the entry's `recordedAt`."""
    return shared.active_until_recorded(
        case.state, case.result.seal.key_id, case.result.completed_at, case.recorded_at, "EXECUTING_AGENT"
    )


def not_before_boundary(case: ResultCase) -> Findings:
    """It is not completed before its boundary, beyond skew."""
    message = "the result is dated before its call"
    return shared.not_before(case.state, case.result.completed_at, case.boundary.issued_at, message)


def observed_what_was_checked(case: ResultCase) -> Findings:
    """`observedRequest` is the boundary's action, target and payload hash."""
    if case.result.request == case.boundary.request:
        return HOLDS
    return fails(Code.OBSERVED_REQUEST_MISMATCH, "the request that ran is not the one that was checked")


def boundary_hash_matches(case: ResultCase) -> Findings:
    """`boundaryReceiptHash` is the boundary's hash."""
    return shared.has_hash(case.boundary.id, case.boundary.hash, case.result.boundary_hash)


def only_result(case: ResultCase) -> Findings:
    """The boundary has no earlier result."""
    earlier = case.state.artifacts.result_of(case.boundary.id)
    if earlier is None:
        return HOLDS
    return fails(
        Code.RESULT_WITHOUT_VALID_BOUNDARY, f"the call already has a result at entry {earlier.position}"
    )


def disclosed_result_matches(case: ResultCase) -> Findings:
    """A disclosed result has the recorded hash."""
    if not case.disclosed:
        return HOLDS
    return shared.disclosures_match(case.state, case.disclosed, {"result": case.result.result_hash})


def started_when_allowed(case: ResultCase) -> Findings:
    """`startedAt` lies within skew of the boundary's `issuedAt`, and not after `completedAt`, beyond skew."""
    started_at, skew = case.result.started_at, case.state.skew
    if started_at + skew < case.boundary.issued_at:
        fault = "before its check"
    elif started_at - skew > case.boundary.issued_at and not case.state.is_reference:
        fault = "long after its check"
    elif started_at - skew > case.result.completed_at:
        fault = "after it completed"
    else:
        return HOLDS
    return fails(Code.TIMING_VIOLATION, f"the effect started at {format_time(started_at)}, {fault}")


def started_with_authority(case: ResultCase) -> Findings:
    """If `startedAt` is after the boundary's `issuedAt`, no grant above the call is expired or revoked by then."""
    state = case.state
    # The reference reads its clock again for `startedAt`, so an honest one may start a moment late.
    started_at = case.result.started_at - (state.skew if state.is_reference else 0)
    if started_at <= case.boundary.issued_at:
        return HOLDS
    token = state.artifacts.find(case.boundary.token_id, Token)
    for grant in () if token is None else state.artifacts.grants_over(token):
        revocation = state.revocations.position(grant.id)
        revoked = revocation is not None and state.entries.load(revocation).recorded_at <= started_at
        if revoked or grant.expires_at <= started_at:
            ended = "was revoked" if revoked else "expired"
            return fails(Code.TIMING_VIOLATION, f"the effect started after {quoted(grant.id)} {ended}")
    return HOLDS


def completed_when_recorded(case: ResultCase) -> Findings:
    """`completedAt` is not after both the entry's `recordedAt` and the boundary's `issuedAt`, beyond skew."""
    latest = max(case.recorded_at, case.boundary.issued_at)  # The clock may have been reset during the call.
    return shared.not_before(
        case.state, latest, case.result.completed_at, "it is recorded before it completed"
    )


def extensions_known(case: ResultCase) -> Findings:
    """Every extension is known to this verifier."""
    return shared.understood(case.result.unknown_extension)


def retry_did_not_run(case: ResultCase) -> Findings:
    """The boundary is not a retry, which spends nothing and so may not run."""
    if case.boundary.extensions.retry_of is None:
        return HOLDS
    return fails(Code.INVALID_RETRY, "a retry was run as a new call")


RESULT_KEY_ACTIVE = Rule("R5", executing_key_active, shared.activity_codes("EXECUTING_AGENT"))
RAN_WHAT_WAS_CHECKED = Rule("R7", observed_what_was_checked, (Code.OBSERVED_REQUEST_MISMATCH,))
RESULT_RULES: tuple[Rule[ResultCase], ...] = (
    Rule("R1", boundary_resolves, (Code.RESULT_WITHOUT_VALID_BOUNDARY,), ends=True),
    Rule("R1", boundary_was_allowed, (Code.RESULT_FOR_BLOCKED_BOUNDARY,)),
    Rule("R2", same_agent, (Code.AGENT_MISMATCH,)),
    Rule("R3", same_key, (Code.KEY_OWNER_MISMATCH,)),
    Rule("R4", signed_by_executing_agent, shared.SIGNED),
    RESULT_KEY_ACTIVE,
    Rule("R6", not_before_boundary, (Code.TIMING_VIOLATION,)),
    RAN_WHAT_WAS_CHECKED,
    Rule("R8", boundary_hash_matches, (Code.PARENT_HASH_MISMATCH,)),
    Rule("A5", only_result, (Code.RESULT_WITHOUT_VALID_BOUNDARY,)),
    Rule("A6", disclosed_result_matches, (Code.PAYLOAD_HASH_MISMATCH,), needs_disclosure=True),
    Rule("A8", started_when_allowed, (Code.TIMING_VIOLATION,)),
    Rule("A9", started_with_authority, (Code.TIMING_VIOLATION,)),
    Rule("A10", completed_when_recorded, (Code.TIMING_VIOLATION,)),
    Rule("X1", extensions_known, (Code.UNKNOWN_EXTENSION,)),
    Rule("X8", retry_did_not_run, (Code.INVALID_RETRY,)),
)
