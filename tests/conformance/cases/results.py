"""Cases for results."""

from pfc.format.canonical import ZERO_HASH, JsonObject
from pfc.format.times import SECOND
from pfc.home import APPROVER, GATEWAY
from tests.conformance.builder import SKEW_MS, Story
from tests.conformance.case import Cases

CASES = Cases()


@CASES.passes()
def honest_failure(story: Story) -> JsonObject:
    """A tool that failed still gives a valid result."""
    return story.result(succeeded=False)


@CASES.violates("R1 RESULT_WITHOUT_VALID_BOUNDARY")
def r1_boundary_missing(story: Story) -> JsonObject:
    """A result of a call that is not in the ledger."""
    return story.result(edits={"boundaryReceiptId": "bnd_missing"})


@CASES.violates("R1 RESULT_FOR_BLOCKED_BOUNDARY", "recorded FRESHNESS_VIOLATION")
def r1_refused_call_ran(story: Story) -> JsonObject:
    """A result of a call that was refused."""
    return story.result(story.call(refused=["FRESHNESS_VIOLATION"]))


@CASES.violates("R2 AGENT_MISMATCH", "R3 KEY_OWNER_MISMATCH")
def r2_other_agent(story: Story) -> JsonObject:
    """The approver signs the result of the gateway's call."""
    return story.result(key=APPROVER, edits={"executingAgent": APPROVER})


@CASES.violates("R3 KEY_OWNER_MISMATCH")
def r3_other_key(story: Story) -> JsonObject:
    """The gateway signs the result with another of its keys."""
    story.register(GATEWAY, name="next")
    return story.result(key="next")


@CASES.violates("R4 INVALID_SIGNATURE")
def r4_result_changed_after_signing(story: Story) -> JsonObject:
    """A failure that was turned into a success after signing."""
    return story.result(succeeded=False, tamper={"outcome": "SUCCESS"})


def _result_after(story: Story, milliseconds: int) -> JsonObject:
    story.register(GATEWAY, name="brief", lasts=SECOND)
    call = story.call(key="brief")
    story.wait(milliseconds)
    return story.result(call, key="brief")


@CASES.passes()
def r5_just_before_key_expires(story: Story) -> JsonObject:
    """A call that completes 1 ms before its key expires."""
    return _result_after(story, 999)


@CASES.invalid("R5 EXECUTING_AGENT_KEY_EXPIRED")
def r5_as_key_expires(story: Story) -> JsonObject:
    """A call that completes at the instant at which its key expires. For the ledger that is a note."""
    return _result_after(story, 1000)


@CASES.invalid("R5 EXECUTING_AGENT_KEY_REVOKED")
def r5_key_revoked_in_flight(story: Story) -> JsonObject:
    """A call whose key is revoked before it completes. For the ledger that is a note."""
    call = story.call()
    story.revoke_key(GATEWAY)
    return story.result(call)


@CASES.invalid("R5 EXECUTING_AGENT_KEY_EXPIRED")
def r5_expired_key_writes_an_old_date(story: Story) -> JsonObject:
    """A key that has expired signs a result, and dates it at its call. For the ledger that is a note."""
    story.register(GATEWAY, name="brief", lasts=SECOND)
    call = story.call(key="brief")
    story.wait(1000)
    return story.result(call, key="brief", edits={"completedAt": call["issuedAt"]})


@CASES.passes()
def r6_earlier_by_skew(story: Story) -> JsonObject:
    """A result dated before its call by exactly the skew."""
    story.wait(60_000)
    return story.result(edits={"completedAt": story.time(-SKEW_MS)})


@CASES.violates("R6 TIMING_VIOLATION", "A8 TIMING_VIOLATION")
def r6_earlier_past_skew(story: Story) -> JsonObject:
    """A result dated before its call by 1 ms more than the skew."""
    story.wait(60_000)
    return story.result(edits={"completedAt": story.time(-SKEW_MS - 1)})


@CASES.violates("R7 OBSERVED_REQUEST_MISMATCH")
def r7_other_request(story: Story) -> JsonObject:
    """The gateway ran other arguments than it checked."""
    return story.result(edits={"observedRequest.payloadHash": ZERO_HASH})


@CASES.violates("R8 PARENT_HASH_MISMATCH")
def r8_other_boundary_hash(story: Story) -> JsonObject:
    """A result with the wrong hash for its call."""
    return story.result(edits={"boundaryReceiptHash": ZERO_HASH})


@CASES.violates("A5 RESULT_WITHOUT_VALID_BOUNDARY")
def a5_second_result(story: Story) -> JsonObject:
    """Two results of one call."""
    call = story.call()
    story.result(call)
    return story.result(call)


@CASES.violates("A6 PAYLOAD_HASH_MISMATCH", args=["--payloads", "payloads.jsonl"])
def a6_other_result(story: Story) -> JsonObject:
    """The disclosed result is not the one that was signed."""
    result = story.result()
    story.payloads[-1]["result"]["result"] = {"done": False}
    return result


def _started(story: Story, milliseconds: int, call: JsonObject | None = None) -> JsonObject:
    """The effect starts that long after the present, and completes a minute after the present."""
    call, started_at = call or story.call(), story.time(milliseconds)
    story.wait(60_000)
    return story.result(call, edits={"startedAt": started_at})


@CASES.passes()
def a8_started_at_skew(story: Story) -> None:
    """Effects that start before and after their checks by exactly the skew."""
    _started(story, -SKEW_MS)
    _started(story, SKEW_MS)


@CASES.violates("A8 TIMING_VIOLATION")
def a8_started_before_its_check(story: Story) -> JsonObject:
    """The effect starts before its check by 1 ms more than the skew."""
    return _started(story, -SKEW_MS - 1)


@CASES.violates("A8 TIMING_VIOLATION")
def a8_started_long_after_its_check(story: Story) -> JsonObject:
    """The gateway holds an allowed call back for 1 ms more than the skew."""
    return _started(story, SKEW_MS + 1)


@CASES.violates("A8 TIMING_VIOLATION")
def a8_started_after_it_completed(story: Story) -> JsonObject:
    """Both times are within skew of the call's, and the start is later than the end by 1 ms more than the skew."""
    story.wait(60_000)
    return story.result(edits={"startedAt": story.time(SKEW_MS), "completedAt": story.time(-1)})


def _revoked_a_second_later(story: Story) -> JsonObject:
    root = story.root()
    call = story.call(story.token(root))
    story.wait(1000)
    story.revoke(root)
    return call


@CASES.invalid("B11 ROOT_RECEIPT_REVOKED", authorized=True)
def a9_started_just_before_a_revocation(story: Story) -> JsonObject:
    """The root is revoked 1 ms after the effect starts. A call in flight may finish."""
    return _started(story, -1, _revoked_a_second_later(story))


@CASES.violates("A9 TIMING_VIOLATION", "B11 ROOT_RECEIPT_REVOKED")
def a9_started_as_the_root_is_revoked(story: Story) -> JsonObject:
    """The effect starts a second after its check, at the instant at which the root is revoked."""
    return _started(story, 0, _revoked_a_second_later(story))


@CASES.invalid("B9 TOKEN_REVOKED", authorized=True)
def a9_revoked_at_the_instant_of_the_check(story: Story) -> JsonObject:
    """The check, the start and the revocation that follows them all have one time."""
    token = story.token()
    call = story.call(token)
    story.revoke(token)
    return story.result(call)


@CASES.passes()
def a9_started_just_before_expiry(story: Story) -> JsonObject:
    """The effect starts 1 ms before the token expires."""
    return _started(story, 999, story.call(story.token(lasts=SECOND)))


@CASES.violates("A9 TIMING_VIOLATION")
def a9_started_as_the_token_expires(story: Story) -> JsonObject:
    """The effect starts at the instant at which the token expires."""
    return _started(story, 1000, story.call(story.token(lasts=SECOND)))


@CASES.passes()
def a10_completed_later_by_skew(story: Story) -> JsonObject:
    """A result dated after its entry by exactly the skew."""
    return story.result(edits={"completedAt": story.time(SKEW_MS)})


@CASES.violates("A10 TIMING_VIOLATION")
def a10_completed_later_past_skew(story: Story) -> JsonObject:
    """A result dated after its entry by 1 ms more than the skew."""
    return story.result(edits={"completedAt": story.time(SKEW_MS + 1)})


@CASES.passes()
def a10_clock_reset_during_the_call(story: Story) -> JsonObject:
    """Governance sets the clock back during a call, whose result then keeps the call's date."""
    token = story.token()
    story.wait(600_000)
    call = story.call(token)
    story.wait(-600_000)
    story.act("CLOCK_RESET", "clock", {"reason": "a wrong clock"})
    return story.result(call, edits={"completedAt": call["issuedAt"]})


@CASES.violates("X1 UNKNOWN_EXTENSION")
def x1_on_a_result(story: Story) -> JsonObject:
    """A result with an extension that no verifier knows."""
    return story.result(edits={"extensions.onlyOnTuesdays": True})


@CASES.violates("X8 INVALID_RETRY")
def x8_retry_ran(story: Story) -> JsonObject:
    """A retry, which spends nothing, has a result of its own."""
    token = story.token()
    first = story.call(token, idempotency_key="k")
    return story.result(story.call(token, idempotency_key="k", extensions={"retryOf": first["receiptId"]}))
