"""Cases for what a verdict takes over: from a call to its retries and later legs, and from results to their call."""

from pfc.format.canonical import ZERO_HASH, JsonObject
from pfc.home import GATEWAY
from tests.conformance.builder import READ, WRITE, Story
from tests.conformance.case import Cases
from tests.conformance.cases.terms import DISCLOSED, token_with

CASES = Cases()

_SECOND_RESULT = "A5 RESULT_WITHOUT_VALID_BOUNDARY"
_SPENT = {"spent": [{"field": ["amount"], "amount": "10"}]}


def _payment(story: Story) -> JsonObject:
    token = token_with(story, budgets=["sum amount <= 10"])
    return story.call(token, READ, {"amount": 10}, idempotency_key="k", extensions=_SPENT)


@CASES.passes(args=DISCLOSED)
def x5_retry_with_its_outcome(story: Story) -> JsonObject:
    """A retry is charged nothing, and its outcome is that of the call that it repeats."""
    first = _payment(story)
    story.result(first)
    return story.retry(first)


@CASES.passes(gaps=["unseen-amount"])
def x5_retry_of_an_undisclosed_payment(story: Story) -> JsonObject:
    """A retry has the gaps of the call that it repeats, and that call has no result."""
    return story.retry(_payment(story))


@CASES.violates("P2 APPROVAL_REQUIRED")
def x5_retry_of_an_unapproved_call(story: Story) -> JsonObject:
    """A retry needs no approval of its own, but it inherits the failure of the call that had none."""
    return story.retry(story.call(token_with(story, approve_when=["always"]), idempotency_key="k"))


@CASES.violates(_SECOND_RESULT)
def x5_retry_of_a_call_with_two_results(story: Story) -> JsonObject:
    """The call that was retried gets a second result afterwards."""
    first = story.call(idempotency_key="k")
    story.result(first)
    retry = story.retry(first)
    story.result(first)
    return retry


@CASES.passes(args=DISCLOSED)
def x6_legs_under_no_terms(story: Story) -> JsonObject:
    """With no term that a leg could get around, three disclosed legs leave nothing more open."""
    return story.next_leg(story.next_leg(story.call()))


@CASES.passes(args=DISCLOSED, gaps=["uncharged-leg"])
def q2_later_legs(story: Story) -> JsonObject:
    """One payment that fills the budget is sent three times, as legs. Nothing shows that it took effect once."""
    return story.next_leg(story.next_leg(_payment(story)))


@CASES.passes(gaps=["uncharged-leg", "unseen-amount"])
def q2_result_of_a_later_leg(story: Story) -> JsonObject:
    """The result of a third leg has the gaps of the first."""
    return story.result(story.next_leg(story.next_leg(_payment(story))))


@CASES.passes()
def q2_later_leg_of_another_tool(story: Story) -> JsonObject:
    """The token's only budget is on another tool than the one that has a second leg."""
    token = story.token(None, [READ, WRITE], extensions={"budgets": [{"target": WRITE, "limit": "1"}]})
    return story.next_leg(story.call(token))


@CASES.violates("Q2 BUDGET_EXCEEDED", "X6 INVALID_CONTINUATION", gaps=["uncharged-leg"])
def x6_leg_of_a_call_over_budget(story: Story) -> JsonObject:
    """A second leg inherits the failure of the first."""
    token = token_with(story, max_calls=1)
    story.call(token)
    return story.next_leg(story.call(token))


@CASES.violates(_SECOND_RESULT, "R7 OBSERVED_REQUEST_MISMATCH")
def a5_call_with_three_results(story: Story) -> JsonObject:
    """The verdict on a call counts each of its results."""
    call = story.call()
    story.result(call)
    story.result(call)
    story.result(call, edits={"observedRequest.payloadHash": ZERO_HASH})
    return call


@CASES.violates(_SECOND_RESULT)
def a5_first_of_two_results(story: Story) -> JsonObject:
    """The verdict on a result counts the other results of its call."""
    call = story.call()
    first = story.result(call)
    story.result(call, succeeded=False)
    return first


@CASES.violates("R7 OBSERVED_REQUEST_MISMATCH", has_faulty_result=True)
def r7_call_that_ran_otherwise(story: Story) -> JsonObject:
    """The verdict on a call counts the failure of its result."""
    call = story.call()
    story.result(call, edits={"observedRequest.payloadHash": ZERO_HASH})
    return call


@CASES.passes(has_faulty_result=True)
def r5_call_that_outlived_its_key(story: Story) -> JsonObject:
    """A result whose key was revoked in flight is no violation, and leaves the call's outcome unknown."""
    call = story.call()
    story.revoke_key(GATEWAY)
    story.result(call)
    return call


@CASES.violates("T3 INVALID_SIGNATURE")
def t3_refusal_under_a_forged_token(story: Story) -> JsonObject:
    """The gateway is right to refuse, and the verdict on its refusal still counts the forgery above it."""
    token = story.token(tamper={"expiresAt": story.time(60_000)})
    return story.call(token, refused=["INVALID_SIGNATURE"])


@CASES.violates("R1 RESULT_FOR_BLOCKED_BOUNDARY", "recorded FRESHNESS_VIOLATION")
def r1_refusal_with_a_result(story: Story) -> JsonObject:
    """The verdict on a refusal counts a result that it should not have."""
    call = story.call(refused=["FRESHNESS_VIOLATION"])
    story.result(call)
    return call
