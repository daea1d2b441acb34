"""Rules on a boundary's extensions that tie it to a caller or to an earlier call."""

from pfc.core.codes import Code
from pfc.core.facts import Boundary, Result
from pfc.core.rules import shared
from pfc.core.rules.base import HOLDS, Findings, Rule, fails
from pfc.core.rules.boundary_case import BoundaryCase


def extensions_known(case: BoundaryCase) -> Findings:
    """Every extension is known to this verifier."""
    return shared.understood(case.boundary.unknown_extension)


def retry_repeats_a_call(case: BoundaryCase) -> Findings:
    """`retryOf` names the allowed call that has the same token, idempotency key and request."""
    named = case.boundary.extensions.retry_of
    if named is None or (case.first_call is not None and case.first_call.id == named and case.is_safe_retry):
        return HOLDS
    return fails(Code.INVALID_RETRY, "retryOf is not an earlier allowed call with this key and request")


def leg_continues_a_call(case: BoundaryCase) -> Findings:
    """`continues` names the last leg of the same call, which was valid and stopped to ask for input."""
    boundary, artifacts = case.boundary, case.state.artifacts
    link = boundary.extensions.continues
    if link is None:
        return HOLDS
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
    return HOLDS


LINK_RULES: tuple[Rule[BoundaryCase], ...] = (
    Rule("X1", extensions_known, (Code.UNKNOWN_EXTENSION,)),
    Rule("X5", retry_repeats_a_call, (Code.INVALID_RETRY,)),
    Rule("X6", leg_continues_a_call, (Code.INVALID_CONTINUATION,)),
    Rule("X7", caller_is_admitted, (Code.CALLER_NOT_AUTHENTICATED,)),
)
