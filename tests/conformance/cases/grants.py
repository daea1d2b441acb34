"""Cases for roots and tokens."""

from pfc.format.canonical import ZERO_HASH, JsonObject, hash_of
from pfc.format.keys import GOVERNANCE
from pfc.format.times import MILLISECOND, SECOND
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR
from tests.conformance.builder import ABSENT, HOUR, READ, SKEW_MS, WRITE, Story
from tests.conformance.case import Cases

CASES = Cases()


@CASES.violates("M1 MALFORMED_ARTIFACT")
def m1_unparsable_expiry(story: Story) -> JsonObject:
    """A root whose expiry is not a time."""
    return story.root(edits={"expiresAt": "never"})


@CASES.violates("M1 MALFORMED_ARTIFACT")
def m1_time_without_offset(story: Story) -> JsonObject:
    """A root whose expiry has no offset."""
    return story.root(edits={"expiresAt": "2026-01-01T01:00:00.000"})


@CASES.violates("M1 MALFORMED_ARTIFACT")
def m1_null_for_absent(story: Story) -> JsonObject:
    """A root with null in an optional field."""
    return story.root(edits={"maxUses": None})


@CASES.violates("M1 MALFORMED_ARTIFACT")
def m1_missing_field(story: Story) -> JsonObject:
    """A token with no list of targets."""
    return story.token(edits={"permittedTargets": ABSENT})


@CASES.violates("M1 MALFORMED_ARTIFACT")
def m1_capital_hex(story: Story) -> JsonObject:
    """A token that writes its root's hash in capitals."""
    root = story.root()
    return story.token(root, edits={"issuer.parentReceiptHash": hash_of(root).upper()})


@CASES.passes()
def m1_unknown_field(story: Story) -> JsonObject:
    """An unknown top-level field is signed and otherwise ignored. This one needs all of RFC 8785."""
    note = {"\U0001f600": 1e21, "\uff21": 0.000001, "text": "a\u2028b\n"}
    return story.result(story.call(story.token(story.root(edits={"note": note}))))


@CASES.violates("H1 INVALID_SIGNATURE")
def h1_root_changed_after_signing(story: Story) -> JsonObject:
    """A root that was made to last longer after it was signed."""
    return story.root(tamper={"expiresAt": "2026-01-01T02:00:00.000Z"})


@CASES.violates("H1 KEY_OWNER_MISMATCH")
def h1_root_signed_by_gateway(story: Story) -> JsonObject:
    """The gateway signs a root for itself."""
    return story.root(key=GATEWAY)


@CASES.violates("H1 UNKNOWN_KEY")
def h1_unregistered_key(story: Story) -> JsonObject:
    """A root that names a key which the ledger does not have."""
    return story.root(edits={"issuerKeyId": "key_unregistered"})


@CASES.violates("H2 KEY_NOT_YET_ACTIVE")
def h2_just_before_key_starts(story: Story) -> JsonObject:
    """A root signed 1 ms before its key starts. No skew applies."""
    story.register(GOVERNANCE, name="next", starts_in=MILLISECOND)
    return story.root(key="next")


@CASES.passes()
def h2_as_key_starts(story: Story) -> JsonObject:
    """A root signed at the instant at which its key starts."""
    story.register(GOVERNANCE, name="next", starts_in=MILLISECOND)
    story.wait(1)
    return story.root(key="next")


@CASES.passes()
def h2_just_before_key_expires(story: Story) -> JsonObject:
    """A root signed 1 ms before its key expires."""
    story.register(GOVERNANCE, name="next", lasts=SECOND)
    story.wait(999)
    return story.root(key="next")


@CASES.violates("H2 ISSUER_KEY_EXPIRED")
def h2_as_key_expires(story: Story) -> JsonObject:
    """A root signed at the instant at which its key expires."""
    story.register(GOVERNANCE, name="next", lasts=SECOND)
    story.wait(1000)
    return story.root(key="next")


@CASES.violates("H3 MALFORMED_ARTIFACT")
def h3_single_use_with_a_count(story: Story) -> JsonObject:
    """A SINGLE_USE root that also has maxUses."""
    return story.root(max_uses=1, edits={"maxUses": 5})


@CASES.passes()
def h4_decision_later_by_skew(story: Story) -> JsonObject:
    """The human's decision is dated after the root by exactly the skew."""
    return story.root(edits={"authority.issuedAt": story.time(SKEW_MS)})


@CASES.violates("H4 TIMING_VIOLATION")
def h4_decision_later_past_skew(story: Story) -> JsonObject:
    """The human's decision is dated after the root by 1 ms more than the skew."""
    return story.root(edits={"authority.issuedAt": story.time(SKEW_MS + 1)})


@CASES.violates("X1 UNKNOWN_EXTENSION")
def x1_on_a_root(story: Story) -> JsonObject:
    """A root with an extension that no verifier knows."""
    return story.root(extensions={"onlyOnTuesdays": True})


@CASES.violates("X1 UNKNOWN_EXTENSION")
def x1_on_a_token(story: Story) -> JsonObject:
    """A token with an extension that no verifier knows."""
    return story.token(extensions={"onlyOnTuesdays": True})


@CASES.violates("X2 ORIGIN_MISMATCH")
def x2_root_of_another_ledger(story: Story) -> JsonObject:
    """A root that was signed for another ledger."""
    return story.root(extensions={"origin": "example.com/other"})


@CASES.violates("T1 ROOT_RECEIPT_NOT_FOUND")
def t1_root_missing(story: Story) -> JsonObject:
    """A token whose root is not in the ledger."""
    return story.token(edits={"issuer.parentReceiptId": "har_missing"})


@CASES.violates("T2 PARENT_HASH_MISMATCH")
def t2_other_root_hash(story: Story) -> JsonObject:
    """A token with the wrong hash for its root. That ends its checks, so its wider scope is not reported."""
    return story.token(tools=["mail:send"], edits={"issuer.parentReceiptHash": ZERO_HASH})


@CASES.violates("T3 INVALID_SIGNATURE")
def t3_inherited_by_a_result(story: Story) -> JsonObject:
    """A token that was changed after signing. The call and the result under it inherit the failure."""
    return story.result(story.call(story.token(tamper={"expiresAt": story.time(60_000)})))


@CASES.violates("T4 KEY_OWNER_MISMATCH")
def t4_key_of_another_agent(story: Story) -> JsonObject:
    """A token to the gateway that names the approver's key."""
    return story.token(edits={"delegatee.keyId": story.keys[APPROVER].key_id})


@CASES.violates("T5 AGENT_MISMATCH")
def t5_unauthorized_issuer(story: Story) -> JsonObject:
    """The gateway issues itself a token under the orchestrator's root."""
    return story.token(issuer=GATEWAY)


@CASES.violates("T6 SCOPE_EXCEEDS_PARENT")
def t6_wider_action(story: Story) -> JsonObject:
    """A token with an action that its root lacks."""
    return story.token(tools=["files:read#purge"])


@CASES.violates("T7 SCOPE_EXCEEDS_PARENT")
def t7_wider_target(story: Story) -> JsonObject:
    """A token with a target that its root lacks."""
    return story.token(tools=["secrets:read"])


@CASES.violates("T7 SCOPE_EXCEEDS_PARENT")
def t7_star_is_no_wildcard(story: Story) -> JsonObject:
    """A root that lists '*' grants a target of that name and no other."""
    return story.token(story.root(edits={"permittedTargets": ["*"]}))


@CASES.passes()
def t8_ends_with_its_root(story: Story) -> JsonObject:
    """A token that expires at the same instant as its root, written with another offset."""
    return story.token(edits={"expiresAt": "2026-01-01T06:30:00+05:30"})


@CASES.violates("T8 TIMING_VIOLATION")
def t8_outlives_its_root(story: Story) -> JsonObject:
    """A token that expires 1 ms after its root."""
    return story.token(lasts=HOUR + MILLISECOND)


@CASES.violates("T8 TIMING_VIOLATION", "T8 SCOPE_EXCEEDS_PARENT")
def t8_outlives_its_parent_token(story: Story) -> JsonObject:
    """A token that expires 1 ms after the token above it, and before their root."""
    root = story.root(extensions={"maxDepth": 1})
    parent = story.token(root, to=ORCHESTRATOR, extensions={"maxDepth": 1})
    return story.token(parent, lasts=HOUR // 2 + MILLISECOND)


@CASES.passes()
def t8_earlier_by_skew(story: Story) -> JsonObject:
    """A token dated before its root by exactly the skew."""
    story.wait(60_000)
    return story.token(edits={"issuedAt": story.time(-SKEW_MS)})


@CASES.violates("T8 TIMING_VIOLATION")
def t8_earlier_past_skew(story: Story) -> JsonObject:
    """A token dated before its root by 1 ms more than the skew."""
    story.wait(60_000)
    return story.token(edits={"issuedAt": story.time(-SKEW_MS - 1)})


@CASES.passes()
def t9_just_before_root_expires(story: Story) -> JsonObject:
    """A token issued 1 ms before its root expires."""
    root = story.root(lasts=SECOND)
    story.wait(999)
    return story.token(root, lasts=MILLISECOND)


@CASES.violates("T9 ROOT_RECEIPT_EXPIRED")
def t9_as_root_expires(story: Story) -> JsonObject:
    """A token issued at the instant at which its root expires."""
    root = story.root(lasts=SECOND)
    story.wait(1000)
    return story.token(root, lasts=0)


@CASES.violates("T10 ROOT_RECEIPT_REVOKED")
def t10_root_revoked(story: Story) -> JsonObject:
    """A token issued under a revoked root."""
    root = story.root()
    story.revoke(root)
    return story.token(root)


@CASES.violates("T11 ISSUER_KEY_REVOKED")
def t11_issuer_key_revoked(story: Story) -> JsonObject:
    """A token signed after its issuer's key was revoked. Position counts, not the later revokedAt."""
    story.revoke_key(ORCHESTRATOR, edits={"revokedAt": story.time(60_000)})
    return story.token()


@CASES.passes()
def t11_t12_just_before_keys_expire(story: Story) -> JsonObject:
    """A token issued 1 ms before the issuer's and the delegatee's keys expire."""
    story.register(ORCHESTRATOR, name="brief", lasts=SECOND)
    story.register("agent", lasts=SECOND)
    story.wait(999)
    return story.token(key="brief", to="agent")


@CASES.violates("T11 ISSUER_KEY_EXPIRED")
def t11_as_issuer_key_expires(story: Story) -> JsonObject:
    """A token signed at the instant at which its issuer's key expires."""
    story.register(ORCHESTRATOR, name="brief", lasts=SECOND)
    story.wait(1000)
    return story.token(key="brief")


@CASES.violates("T12 DELEGATEE_KEY_EXPIRED")
def t12_as_delegatee_key_expires(story: Story) -> JsonObject:
    """A token issued at the instant at which its delegatee's key expires."""
    story.register("agent", lasts=SECOND)
    story.wait(1000)
    return story.token(to="agent")


@CASES.violates("T12 DELEGATEE_KEY_REVOKED")
def t12_delegatee_key_revoked(story: Story) -> JsonObject:
    """A token to a key that has revoked itself."""
    story.revoke_key(GATEWAY, by=GATEWAY)
    return story.token()


@CASES.violates("T13 USAGE_LIMIT_EXCEEDED")
def t13_second_single_use(story: Story) -> JsonObject:
    """A second token under a SINGLE_USE root."""
    root = story.root(max_uses=1)
    story.token(root)
    return story.token(root)


@CASES.passes()
def t13_last_use(story: Story) -> JsonObject:
    """The second token of two allowed. Calls under the first are not uses."""
    root = story.root(max_uses=2)
    first = story.token(root)
    story.result(story.call(first))
    story.result(story.call(first))
    return story.token(root)


@CASES.violates("T13 USAGE_LIMIT_EXCEEDED")
def t13_one_use_too_many(story: Story) -> JsonObject:
    """The third token of two allowed."""
    root = story.root(max_uses=2)
    story.token(root)
    story.token(root)
    return story.token(root)


def _delegable(story: Story, depth: int = 1) -> JsonObject:
    story.register("agent")
    return story.token(story.root(max_uses=1), to="agent", extensions={"maxDepth": depth})


@CASES.passes()
def x3_token_under_a_token(story: Story) -> JsonObject:
    """A call under a second-level token, which is not a use of the SINGLE_USE root."""
    return story.result(story.call(story.token(_delegable(story), issuer="agent")))


@CASES.violates("X3 TOKEN_NOT_FOUND")
def x3_parent_token_missing(story: Story) -> JsonObject:
    """A token whose parent token is not in the ledger."""
    return story.token(extensions={"parent": {"tokenId": "dtk_missing", "tokenHash": ZERO_HASH}})


@CASES.violates("X3 PARENT_HASH_MISMATCH")
def x3_other_parent_hash(story: Story) -> JsonObject:
    """A token with the wrong hash for its parent token."""
    return story.token(_delegable(story), issuer="agent", edits={"extensions.parent.tokenHash": ZERO_HASH})


@CASES.violates("T6 SCOPE_EXCEEDS_PARENT", "T7 SCOPE_EXCEEDS_PARENT")
def t6_t7_wider_than_parent_token(story: Story) -> JsonObject:
    """A second-level token with a tool that the root has and its parent token lacks."""
    return story.token(_delegable(story), [READ, WRITE], issuer="agent")


@CASES.violates("X4 SCOPE_EXCEEDS_PARENT")
def x4_not_delegable(story: Story) -> JsonObject:
    """A token under a token that allows no further delegation."""
    return story.token(_delegable(story, depth=0), issuer="agent")


@CASES.violates("X4 SCOPE_EXCEEDS_PARENT")
def x4_looser_freshness(story: Story) -> JsonObject:
    """A token that accepts a head 1 ms older than its parent token does."""
    return story.token(_delegable(story), issuer="agent", edits={"freshnessBound.maxAgeMs": 10_001})


@CASES.violates("B9 TOKEN_REVOKED")
def b9_parent_token_revoked(story: Story) -> JsonObject:
    """A call under a token whose parent token was revoked by its issuer."""
    parent = _delegable(story)
    token = story.token(parent, issuer="agent")
    story.revoke(parent, by=ORCHESTRATOR)
    return story.call(token)
