"""Cases for boundaries."""

from pfc.format.acts import Settings
from pfc.format.canonical import ZERO_HASH, JsonObject
from pfc.format.times import SECOND
from pfc.home import APPROVER, GATEWAY
from tests.conformance.builder import READ, SKEW_MS, WRITE, Story
from tests.conformance.case import Cases

CASES = Cases()

_CAPTURED_AT = "verification.ledgerHead.capturedAt"
_OLD_VERSION = "pfc-verifier/0.12.0"


@CASES.passes(args=["--trust", "trust.json", "--payloads", "payloads.jsonl"])
def honest_call(story: Story) -> JsonObject:
    """A root, a token, a call and its result, with the trust file and the payloads."""
    return story.result(story.call(arguments={"path": "/srv/docs/a.txt"}))


@CASES.passes()
def honest_call_without_result(story: Story) -> JsonObject:
    """A call whose outcome is unknown. That is a note, and no violation."""
    return story.call()


@CASES.invalid("B14 ACTION_NOT_PERMITTED", "B15 TARGET_NOT_PERMITTED")
def honest_refusal(story: Story) -> JsonObject:
    """The gateway refuses a call outside the token. A refusal is no violation."""
    return story.call(tool=WRITE, refused=["ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED"])


@CASES.invalid("recorded FRESHNESS_VIOLATION")
def honest_refusal_unconfirmed(story: Story) -> JsonObject:
    """A refusal whose reason the replay cannot confirm. The recorded code counts against the receipt only."""
    return story.call(refused=["FRESHNESS_VIOLATION"])


@CASES.invalid("B9 TOKEN_REVOKED", authorized=True)
def honest_token_revoked_later(story: Story) -> JsonObject:
    """The token is revoked after the call, which is no longer valid but had authority."""
    token = story.token()
    result = story.result(story.call(token))
    story.revoke(token)
    return result


@CASES.passes()
def honest_key_revoked_later(story: Story) -> JsonObject:
    """The gateway's key is revoked after the call, with an earlier revokedAt. What it signed stands."""
    result = story.result()
    story.revoke_key(GATEWAY, edits={"revokedAt": story.time(-60_000)})
    return result


@CASES.violates("B1 TOKEN_NOT_FOUND")
def b1_token_missing(story: Story) -> JsonObject:
    """An allowed call whose token is not in the ledger."""
    return story.call(edits={"delegation.tokenId": "dtk_missing"})


@CASES.violates("B1 CHAIN_INTEGRITY_VIOLATION")
def b1_other_root(story: Story) -> JsonObject:
    """A call that names a root which is not its token's."""
    return story.call(edits={"root.receiptId": story.root()["receiptId"]})


@CASES.violates("B2 PARENT_HASH_MISMATCH")
def b2_other_root_hash(story: Story) -> JsonObject:
    """A call with the wrong hash for its root."""
    return story.call(edits={"root.receiptHash": ZERO_HASH})


@CASES.violates("B3 PARENT_HASH_MISMATCH")
def b3_other_token_hash(story: Story) -> JsonObject:
    """A call with the wrong hash for its token."""
    return story.call(edits={"delegation.tokenHash": ZERO_HASH})


@CASES.violates("B4 AGENT_MISMATCH")
def b4_token_of_another_agent(story: Story) -> JsonObject:
    """The approver uses the gateway's token."""
    return story.call(agent=APPROVER)


@CASES.passes()
def b4_other_key_of_the_delegatee(story: Story) -> JsonObject:
    """The gateway signs with a newer key than the one that the token names."""
    token = story.token()
    story.register(GATEWAY, name="next")
    story.revoke_key(GATEWAY)
    return story.call(token, key="next")


@CASES.violates("B5 INVALID_SIGNATURE")
def b5_call_changed_after_signing(story: Story) -> JsonObject:
    """A call whose payload hash was changed after signing."""
    return story.call(tamper={"payloadHash": ZERO_HASH})


@CASES.violates("B1 TOKEN_NOT_FOUND", "B5 INVALID_SIGNATURE")
def b5_forged_refusal(story: Story) -> JsonObject:
    """A refusal must be authentic, even where B1 has ended its other checks."""
    return story.call(refused=["TOKEN_NOT_FOUND"], tamper={"delegation.tokenId": ""})


@CASES.passes()
def b6_just_before_key_expires(story: Story) -> JsonObject:
    """A call signed 1 ms before the gateway's key expires."""
    story.register(GATEWAY, name="brief", lasts=SECOND)
    story.wait(999)
    return story.call(key="brief")


@CASES.violates("B6 EXECUTING_AGENT_KEY_EXPIRED")
def b6_as_key_expires(story: Story) -> JsonObject:
    """A call signed at the instant at which the gateway's key expires."""
    story.register(GATEWAY, name="brief", lasts=SECOND)
    story.wait(1000)
    return story.call(key="brief")


@CASES.violates("B6 EXECUTING_AGENT_KEY_REVOKED")
def b6_key_revoked(story: Story) -> JsonObject:
    """A call recorded after the gateway's key was revoked, but dated before that."""
    token = story.token()
    story.wait(1000)
    story.revoke_key(GATEWAY)
    return story.call(token, edits={"issuedAt": story.time(-500)})


@CASES.passes()
def b7_earlier_by_skew(story: Story) -> JsonObject:
    """A call dated before its token by exactly the skew."""
    return story.call(story.token(edits={"issuedAt": story.time(SKEW_MS)}))


@CASES.violates("B7 TIMING_VIOLATION")
def b7_earlier_past_skew(story: Story) -> JsonObject:
    """A call dated before its token by 1 ms more than the skew."""
    return story.call(story.token(edits={"issuedAt": story.time(SKEW_MS + 1)}))


@CASES.passes()
def b8_b10_just_before_expiry(story: Story) -> JsonObject:
    """A call 1 ms before its token and its root expire."""
    token = story.token(story.root(lasts=SECOND), lasts=SECOND)
    story.wait(999)
    return story.call(token)


@CASES.violates("B8 TOKEN_EXPIRED")
def b8_as_token_expires(story: Story) -> JsonObject:
    """A call at the instant at which its token expires."""
    token = story.token(lasts=SECOND)
    story.wait(1000)
    return story.call(token)


@CASES.violates("B9 TOKEN_REVOKED")
def b9_token_revoked(story: Story) -> JsonObject:
    """A call allowed after its token was revoked."""
    token = story.token()
    story.revoke(token)
    return story.call(token)


@CASES.violates("B8 TOKEN_EXPIRED", "B10 ROOT_RECEIPT_EXPIRED")
def b10_as_root_expires(story: Story) -> JsonObject:
    """A call at the instant at which its root, and so its token, expires."""
    token = story.token(story.root(lasts=SECOND), lasts=SECOND)
    story.wait(1000)
    return story.call(token)


@CASES.violates("B11 ROOT_RECEIPT_REVOKED")
def b11_root_revoked(story: Story) -> JsonObject:
    """A call allowed after its root was revoked."""
    root = story.root()
    token = story.token(root)
    story.revoke(root)
    return story.call(token)


@CASES.violates("B12 NONCE_ALREADY_SEEN")
def b12_nonce_reused(story: Story) -> JsonObject:
    """A call with the nonce of an earlier call under another token."""
    return story.call(edits={"nonce": story.call()["nonce"]})


@CASES.passes()
def b12_safe_retry(story: Story) -> JsonObject:
    """A retry with the same nonce, idempotency key and request."""
    token = story.token()
    first = story.call(token, idempotency_key="k")
    link = {"retryOf": first["receiptId"]}
    return story.call(token, idempotency_key="k", extensions=link, edits={"nonce": first["nonce"]})


@CASES.violates("B13 IDEMPOTENCY_CONFLICT")
def b13_key_for_another_request(story: Story) -> JsonObject:
    """An idempotency key used again with other arguments."""
    token = story.token()
    story.call(token, READ, {"path": "a"}, idempotency_key="k")
    return story.call(token, READ, {"path": "b"}, idempotency_key="k")


@CASES.passes()
def b13_key_is_free(story: Story) -> JsonObject:
    """Neither a call under another token nor a refusal takes an idempotency key."""
    token = story.token()
    story.call(story.token(), READ, {"path": "a"}, idempotency_key="k")
    story.call(token, WRITE, idempotency_key="k", refused=["ACTION_NOT_PERMITTED"])
    return story.call(token, READ, {"path": "b"}, idempotency_key="k")


@CASES.violates("B14 ACTION_NOT_PERMITTED")
def b14_other_action(story: Story) -> JsonObject:
    """An allowed call of an operation that the token lacks."""
    return story.call(tool="files:read#purge")


@CASES.violates("B15 TARGET_NOT_PERMITTED")
def b15_other_target(story: Story) -> JsonObject:
    """An allowed call on a connector that the token lacks."""
    return story.call(tool="secrets:read")


@CASES.passes()
def b16_head_at_its_age_limit(story: Story) -> JsonObject:
    """The head is exactly as old as the token allows."""
    return story.call(edits={_CAPTURED_AT: story.time(-10_000)})


@CASES.violates("B16 FRESHNESS_VIOLATION")
def b16_head_too_old(story: Story) -> JsonObject:
    """The head is 1 ms older than the token allows."""
    return story.call(edits={_CAPTURED_AT: story.time(-10_001)})


@CASES.violates("B16 FRESHNESS_VIOLATION")
def b16_head_goes_back(story: Story) -> JsonObject:
    """The head is real, but below that of an earlier call by the same key."""
    token = story.token()
    story.call(token)
    first = {"sequenceNumber": 0, "headHash": story.entries[0]["entryHash"], "capturedAt": story.time()}
    return story.call(token, edits={"verification.ledgerHead": first})


@CASES.violates("A1 MALFORMED_ARTIFACT")
def a1_pass_with_errors(story: Story) -> JsonObject:
    """An allowed call that lists an error."""
    return story.call(edits={"verification.errors": ["TOKEN_EXPIRED"]})


@CASES.violates("A1 MALFORMED_ARTIFACT")
def a1_refusal_without_reason(story: Story) -> JsonObject:
    """A refusal that lists no error."""
    return story.call(edits={"status": "BLOCKED", "verification.result": "FAIL"})


@CASES.violates("A2 POLICY_NOT_FOUND")
def a2_other_policy(story: Story) -> JsonObject:
    """A call whose policy hash is not that of its token."""
    return story.call(edits={"verification.policyHash": ZERO_HASH})


@CASES.violates("A2 VERIFIER_VERSION_MISMATCH", args=["--known-version", _OLD_VERSION])
def a2_other_version(story: Story) -> JsonObject:
    """A call that was checked by another verifier version, which the auditor knows."""
    story.settings = Settings(story.settings.origin, _OLD_VERSION)
    return story.call()


@CASES.passes()
def a2_sorted_by_code_unit(story: Story) -> JsonObject:
    """The policy's lists sort by UTF-16 code unit, and keep duplicates."""
    targets = {"permittedTargets": ["x:\uff21", "x:\U0001f600", READ, READ]}
    return story.call(story.token(story.root(edits=targets), edits=targets))


@CASES.violates("A3 FRESHNESS_VIOLATION")
def a3_invented_head(story: Story) -> JsonObject:
    """A call whose head is no entry of this ledger."""
    return story.call(edits={"verification.ledgerHead.headHash": ZERO_HASH})


@CASES.violates("A3 FRESHNESS_VIOLATION")
def a3_looser_bound(story: Story) -> JsonObject:
    """A call that records a bound half a millisecond looser than its token's."""
    return story.call(edits={"verification.freshnessBound.maxAgeMs": 10_000.5})


@CASES.passes()
def a3_head_later_by_skew(story: Story) -> JsonObject:
    """The head is dated after the check by exactly the skew."""
    return story.call(edits={_CAPTURED_AT: story.time(SKEW_MS)})


@CASES.violates("A3 FRESHNESS_VIOLATION")
def a3_head_later_past_skew(story: Story) -> JsonObject:
    """The head is dated after the check by 1 ms more than the skew."""
    return story.call(edits={_CAPTURED_AT: story.time(SKEW_MS + 1)})


@CASES.passes()
def a4_dated_at_skew(story: Story) -> JsonObject:
    """issuedAt is before the entry's time, and verifiedAt after it, by exactly the skew."""
    token = story.token()
    story.wait(60_000)
    times = {"issuedAt": story.time(-SKEW_MS), "verification.verifiedAt": story.time(SKEW_MS)}
    return story.call(token, edits=times)


@CASES.violates("A4 TIMING_VIOLATION")
def a4_backdated_past_skew(story: Story) -> JsonObject:
    """issuedAt is before the entry's time by 1 ms more than the skew."""
    token = story.token()
    story.wait(60_000)
    return story.call(token, edits={"issuedAt": story.time(-SKEW_MS - 1)})


@CASES.violates("A4 TIMING_VIOLATION")
def a4_postdated_past_skew(story: Story) -> JsonObject:
    """verifiedAt is after the entry's time by 1 ms more than the skew."""
    return story.call(edits={"verification.verifiedAt": story.time(SKEW_MS + 1)})


@CASES.violates("A6 PAYLOAD_HASH_MISMATCH", args=["--payloads", "payloads.jsonl"])
def a6_other_payload(story: Story) -> JsonObject:
    """The disclosed arguments are not the ones that were checked."""
    call = story.call(arguments={"path": "/etc/passwd"})
    story.payloads[-1]["payload"]["arguments"] = {"path": "/srv/docs/a.txt"}
    return call


@CASES.passes(args=["--payloads", "payloads.jsonl"], gaps=["stray-payloads"])
def a6_payload_of_no_call(story: Story) -> JsonObject:
    """The payload file has a line about a call that is not in the ledger."""
    result = story.result()
    story.payloads.append(story.payloads[0] | {"receiptId": "bnd_missing"})
    return result


@CASES.passes(args=["--payloads", "payloads.jsonl"], gaps=["unreadable-payloads"])
def a6_unreadable_payload_line(story: Story) -> JsonObject:
    """The payload file begins with a line that is not JSON."""
    result = story.result()
    story.attachments["payloads.jsonl"] = b"not JSON\n" + story.files()["payloads.jsonl"]
    return result


@CASES.violates("X1 UNKNOWN_EXTENSION")
def x1_on_a_call(story: Story) -> JsonObject:
    """A call with an extension that no verifier knows."""
    return story.call(extensions={"onlyOnTuesdays": True})


@CASES.violates("X5 INVALID_RETRY")
def x5_retry_of_another_call(story: Story) -> JsonObject:
    """A retry of a call that did not have its idempotency key."""
    token = story.token()
    return story.call(token, idempotency_key="k", extensions={"retryOf": story.call(token)["receiptId"]})


@CASES.passes()
def x6_second_leg(story: Story) -> JsonObject:
    """The second leg of a call that stopped to ask for input."""
    return story.next_leg(story.call())


@CASES.violates("X6 INVALID_CONTINUATION")
def x6_leg_of_a_finished_call(story: Story) -> JsonObject:
    """A second leg of a call that had finished."""
    return story.next_leg(story.call(), first_stopped_to_ask=False)


@CASES.violates("X7 CALLER_NOT_AUTHENTICATED")
def x7_unauthenticated_caller(story: Story) -> JsonObject:
    """An allowed call from a caller that the gateway records as unauthenticated."""
    return story.call(extensions={"caller": "none"})


@CASES.passes(gaps=["client-ran"])
def x9_run_by_the_client(story: Story) -> JsonObject:
    """A hook allowed the call, and the agent's client ran it."""
    return story.call(extensions={"caller": "local", "runBy": "client"})
