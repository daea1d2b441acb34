"""Cases for the ledger itself, and for its entries that are not artifacts."""

from pfc.demo.forgery import jsonl, rechained
from pfc.format.canonical import ZERO_HASH, JsonObject, hash_of, without
from pfc.format.keys import GOVERNANCE, signed
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR
from tests.conformance.builder import SKEW_MS, Story, edited
from tests.conformance.case import Cases

CASES = Cases()

_BROKEN = "A7 CHAIN_INTEGRITY_VIOLATION"


def _rehash_last(story: Story, edits: JsonObject) -> None:
    entry = without(edited(story.entries[-1], edits), "entryHash")
    story.entries[-1] = {**entry, "entryHash": hash_of(entry)}


@CASES.violates(_BROKEN)
def a7_entry_changed(story: Story) -> None:
    """An entry's time was changed, and its hash was not."""
    story.result()
    story.entries[-1]["recordedAt"] = story.time(1)


@CASES.violates(_BROKEN)
def a7_other_previous_hash(story: Story) -> None:
    """An entry that does not link to the one before it."""
    story.result()
    _rehash_last(story, {"prevHash": ZERO_HASH})


@CASES.violates(_BROKEN)
def a7_other_ref_hash(story: Story) -> None:
    """An entry whose refHash is not its payload's hash."""
    story.result()
    _rehash_last(story, {"refHash": ZERO_HASH})


@CASES.violates(_BROKEN)
def a7_other_ref_id(story: Story) -> None:
    """An entry whose refId is not its payload's id."""
    story.result()
    _rehash_last(story, {"refId": "exr_other"})


@CASES.violates(_BROKEN)
def a7_revocation_removed(story: Story) -> JsonObject:
    """A revocation was cut out. A fault in the ledger counts against every receipt in it."""
    token = story.token()
    story.revoke(token)
    story.root()
    del story.entries[-2]
    return token


@CASES.violates(_BROKEN)
def a7_id_repeats(story: Story) -> None:
    """The same root is recorded twice."""
    root = story.root()
    story.append("ARTIFACT_PUT", root["receiptId"], root)


@CASES.violates(_BROKEN)
def a7_act_as_another_kind(story: Story) -> None:
    """A signed key revocation is recorded as a clock reset."""
    story.revoke_key(APPROVER)
    _rehash_last(story, {"kind": "CLOCK_RESET", "refId": "clock"})


@CASES.violates("L0 TRUST_ROOT_MISMATCH", args=["--trust", "other-trust.json"])
def l0_other_ledger(story: Story) -> None:
    """A sound ledger that is not the one that the trust file pins."""
    story.attachments["other-trust.json"] = jsonl([Story("example.com/other").trust])


@CASES.violates("L1 INVALID_SIGNATURE")
def l1_genesis_changed(story: Story) -> None:
    """The skew in GENESIS was widened after signing."""
    story.entries = rechained([edited(story.entries[0], {"payload.clockSkewToleranceMs": 10**9})])


@CASES.violates("L1 KEY_OWNER_MISMATCH")
def l1_genesis_without_governance(story: Story) -> None:
    """The key in GENESIS is not owned by governance-layer."""
    genesis = edited(story.entries[0]["payload"], {"governanceKey.owner": GATEWAY})
    story.entries = rechained([{**story.entries[0], "payload": signed(genesis, story.keys[GOVERNANCE])}])


@CASES.violates("L2 TIMING_VIOLATION")
def l2_time_goes_back(story: Story) -> None:
    """The gateway records a call 1 ms before the entry above it. No skew applies."""
    token = story.token()
    story.wait(1000)
    story.call(token)
    story.wait(-1)
    story.call(token)


@CASES.passes()
def l2_governance_resets_the_clock(story: Story) -> JsonObject:
    """After a wrong jump forward, governance sets the ledger's time back."""
    token = story.token()
    story.wait(3_600_000)
    story.call(token, refused=["TOKEN_EXPIRED"])
    story.wait(-3_600_000)
    story.act("CLOCK_RESET", "clock", {"reason": "a wrong clock"})
    return story.call(token)


@CASES.passes()
def l2_root_later_by_skew(story: Story) -> JsonObject:
    """A root dated after its entry by exactly the skew."""
    return story.root(edits={"issuedAt": story.time(SKEW_MS)})


@CASES.violates("L2 TIMING_VIOLATION")
def l2_root_later_past_skew(story: Story) -> None:
    """A root dated after its entry by 1 ms more than the skew, as when a gateway has frozen its clock."""
    story.root(edits={"issuedAt": story.time(SKEW_MS + 1)})


@CASES.violates("L3 KEY_OWNER_MISMATCH")
def l3_gateway_registers_a_key(story: Story) -> None:
    """The gateway registers a governance key."""
    story.register(GOVERNANCE, name="usurper", by=GATEWAY)


@CASES.violates("L3 KEY_OWNER_MISMATCH")
def l3_issuer_revokes_a_root(story: Story) -> None:
    """The orchestrator revokes a root, which only governance may do."""
    story.revoke(story.root(), by=ORCHESTRATOR)


@CASES.violates("L4 ISSUER_KEY_REVOKED")
def l4_old_governance_key(story: Story) -> None:
    """A governance key registers a key after it was rotated out."""
    story.register(GOVERNANCE, name="next")
    story.revoke_key(GOVERNANCE, by="next")
    story.register("agent")


@CASES.violates("L5 FRESHNESS_VIOLATION")
def l5_revocation_moved_later(story: Story) -> None:
    """The gateway puts a call in front of a revocation, and repairs the hashes."""
    token = story.token()
    story.revoke(token)
    revocation = story.entries.pop()
    story.call(token)
    story.entries = rechained([*story.entries, revocation])


@CASES.passes()
def l5_signed_at_skew(story: Story) -> None:
    """Revocations signed before and after their entries' time by exactly the skew."""
    story.wait(60_000)
    for offset in (-SKEW_MS, SKEW_MS):
        story.revoke(story.root(), edits={"ledgerHead.capturedAt": story.time(offset)})


@CASES.violates("L5 TIMING_VIOLATION")
def l5_signed_later_past_skew(story: Story) -> None:
    """A revocation signed after its entry's time by 1 ms more than the skew."""
    story.revoke(story.root(), edits={"ledgerHead.capturedAt": story.time(SKEW_MS + 1)})


@CASES.violates("L5 TIMING_VIOLATION")
def l5_signed_earlier_past_skew(story: Story) -> None:
    """A revocation signed before its entry's time by 1 ms more than the skew."""
    story.wait(60_000)
    story.revoke(story.root(), edits={"ledgerHead.capturedAt": story.time(-SKEW_MS - 1)})


@CASES.violates("L6 CHAIN_INTEGRITY_VIOLATION")
def l6_key_registered_twice(story: Story) -> None:
    """A revoked key is registered again."""
    story.revoke_key(GATEWAY)
    story.register(GATEWAY)


@CASES.violates("L6 TOKEN_NOT_FOUND")
def l6_revocation_of_a_call(story: Story) -> None:
    """A revocation that names a call, and not a root or token."""
    story.revoke(story.call())
