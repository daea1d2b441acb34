"""Cases that break only one of a rule's conditions, where the rule's other cases break another or several."""

from pfc.format.canonical import ZERO_HASH, JsonObject
from pfc.format.commitments import PRIVATE_ACTION
from pfc.format.consents import root_subject
from pfc.format.times import SECOND
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR
from tests.conformance.builder import HOUR, READ, SKEW_MS, WRITE, Story, fixed_key
from tests.conformance.case import BundleCase, Cases, ReferenceCase
from tests.conformance.cases import consent, people, subjects
from tests.conformance.cases.bundles import bundle_of
from tests.conformance.cases.private import Private
from tests.conformance.cases.terms import DISCLOSED, limited, token_with

CASES = Cases()
BUNDLES = Cases(BundleCase)
REFERENCE = Cases(ReferenceCase)

_PINNED = ["--trust", "trust.json"]
_WITNESSED = ["--checkpoint", "held.checkpoint", *_PINNED]
_DOCS = ["path under /srv/docs"]
_BAD_LEG, _BAD_RETRY = "X6 INVALID_CONTINUATION", "X5 INVALID_RETRY"
_NO_RESULT = {"gaps": ["unknown-outcome"], "without": ["undisclosed-result"]}


def _witness(story: Story, seconds_later: int) -> None:
    story.attachments["held.checkpoint"] = str(story.cosigned(seconds_later)).encode()


# Entries and keys.


@CASES.violates("A7 CHAIN_INTEGRITY_VIOLATION")
def a7_lost_line_fails_no_later_head(story: Story) -> None:
    """An entry is removed. A later call's head is still found, though it now stands a line early."""
    story.root()
    token = story.token()
    head = {"sequenceNumber": story.tip.sequence, "headHash": story.tip.hash, "capturedAt": story.time()}
    story.root()
    story.call(token, edits={"verification.ledgerHead": head})
    del story.entries[4]


@CASES.violates("L2 TIMING_VIOLATION")
def l2_agents_revocation_sets_time_back(story: Story) -> None:
    """An agent may revoke its token, but only governance may set the ledger's time back."""
    story.wait(1)
    token = story.token()
    story.wait(-1)
    story.revoke(token, by=ORCHESTRATOR)


@CASES.violates("L6 UNKNOWN_KEY")
def l6_unregistered_key_is_revoked(story: Story) -> None:
    """Governance revokes a key that the ledger does not know."""
    story.keys["stranger"] = fixed_key("stranger")
    story.revoke_key("stranger")


def _call_by_a_key_that_is_revoked_in(story: Story, milliseconds: int) -> JsonObject:
    record = people._key_registration(story, GATEWAY, "brief")["key"] | {
        "revokedAt": story.time(milliseconds)
    }
    story.act("KEY_REGISTERED", story.keys["brief"].key_id, {"key": record})
    return story.call(key="brief")


@CASES.violates("B6 EXECUTING_AGENT_KEY_REVOKED")
def b6_at_the_time_that_its_record_revokes_it(story: Story) -> JsonObject:
    """The key's own record has a `revokedAt`, and the call is made at that very instant."""
    return _call_by_a_key_that_is_revoked_in(story, 0)


@CASES.passes()
def b6_just_before_its_record_revokes_it(story: Story) -> JsonObject:
    """The key's own record has a `revokedAt`, a millisecond after the call."""
    return _call_by_a_key_that_is_revoked_in(story, 1)


@CASES.violates("T11 KEY_NOT_YET_ACTIVE")
def t11_dated_before_the_key_and_recorded_after(story: Story) -> JsonObject:
    """The issuer's key is active when the token is recorded, and was not yet at the token's date."""
    root = story.root()
    story.wait(1)
    story.register(ORCHESTRATOR, name="new")
    return story.token(root, key="new", edits={"issuedAt": story.time(-1)})


@REFERENCE.passes()
def t11_recorded_after_the_key_expired(story: Story) -> JsonObject:
    """The reference holds a key only to the date that it signs."""
    story.register(ORCHESTRATOR, name="brief", lasts=SECOND)
    root = story.root()
    story.wait(1000)
    return story.token(root, key="brief", edits={"issuedAt": story.time(-1)})


# Grants.


@CASES.violates("X3 TOKEN_NOT_FOUND")
def x3_token_is_its_own_parent(story: Story) -> JsonObject:
    """A verifier that follows the link must not go round for ever."""
    link = {"parent": {"tokenId": "dtk_itself", "tokenHash": ZERO_HASH}}
    return story.token(extensions=link, edits={"tokenId": "dtk_itself"})


@CASES.violates("K1 SCOPE_EXCEEDS_PARENT")
def k1_token_drops_the_holder(story: Story) -> JsonObject:
    """The root names a holder key, and the token names none."""
    return story.token(story.root(extensions={"holderKeyId": story.keys[APPROVER].key_id}))


@CASES.violates("Z1 INVALID_POLICY_STATE")
def z1_root_also_names_a_target(story: Story) -> JsonObject:
    """The root has only the private action, and a second target beside the private one."""
    terms = Private(story).root["extensions"]
    story.entries.pop()
    return story.root([READ], extensions=terms, edits={"permittedActions": [PRIVATE_ACTION]})


# Calls.


@CASES.violates("T1 ROOT_RECEIPT_NOT_FOUND", "B2 ROOT_RECEIPT_NOT_FOUND")
def b2_root_was_never_recorded(story: Story) -> JsonObject:
    """A call under a token with a budget, whose root is not in the ledger."""
    root = story.root()
    story.entries.pop()
    return story.call(story.token(root, extensions=limited(max_calls=1)))


@CASES.violates("X3 TOKEN_NOT_FOUND")
def x3_call_under_a_token_whose_parent_is_missing(story: Story) -> JsonObject:
    """The path above the call ends at the missing token."""
    return story.call(story.token(extensions={"parent": {"tokenId": "dtk_missing", "tokenHash": ZERO_HASH}}))


@CASES.violates("K3 CONSTRAINT_VIOLATED", args=DISCLOSED)
def k3_constraint_names_this_tool(story: Story) -> JsonObject:
    """The constraint binds only reads, and a read breaks it."""
    [constraint] = limited(args=_DOCS)["constraints"]
    token = story.token(extensions={"constraints": [constraint | {"target": READ}]})
    return story.call(token, READ, {"path": "/etc/passwd"})


@CASES.passes(args=DISCLOSED, gaps=["unchecked-leg"])
def k3_later_leg_disclosed(story: Story) -> JsonObject:
    """The arguments keep to the constraint, which says nothing of the input that the second leg adds."""
    return story.next_leg(story.call(token_with(story, args=_DOCS), READ, {"path": "/srv/docs/a.txt"}))


@CASES.violates("B1 TOKEN_NOT_FOUND")
def a9_started_late_under_no_token(story: Story) -> JsonObject:
    """The result starts a moment after its call, whose token is not in the ledger."""
    token = story.token()
    story.entries.pop()
    call = story.call(token)
    story.wait(1)
    return story.result(call, edits={"startedAt": story.time()})


@CASES.violates("A6 PAYLOAD_HASH_MISMATCH", args=DISCLOSED, gaps=["unseen-arguments"])
def k3_not_judged_by_a_false_payload(story: Story) -> JsonObject:
    """The disclosed arguments break the constraint, but are not those that the receipt was signed over."""
    call = story.call(token_with(story, args=_DOCS), READ, {"path": "/srv/docs/a.txt"})
    story.payloads[-1]["payload"] = story.request(READ, {"path": "/etc/passwd"})[1]
    return call


@CASES.violates(_BAD_RETRY)
def x5_names_another_call_than_it_repeats(story: Story) -> JsonObject:
    """It has the idempotency key and request of one call, and names another."""
    token = story.token()
    story.call(token, idempotency_key="k")
    other = story.call(token)
    return story.call(token, idempotency_key="k", extensions={"retryOf": other["receiptId"]})


@CASES.violates(_BAD_RETRY)
def x5_names_a_call_of_another_request(story: Story) -> JsonObject:
    """The retry does not rest on that call, and so does not inherit its failures."""
    other = story.call(token := story.token(), WRITE)
    return story.call(token, extensions={"retryOf": other["receiptId"]})


@CASES.violates(_BAD_RETRY)
def x5_retry_of_itself(story: Story) -> JsonObject:
    """A verifier that follows the link must not go round for ever."""
    token = story.token()
    return story.call(token, idempotency_key="k", extensions={"retryOf": story.next_call()[0]})


@CASES.violates(_BAD_RETRY)
def x5_retry_of_a_refusal(story: Story) -> JsonObject:
    """The retry does not rest on the refusal, and so does not inherit the reason for it."""
    token = story.token()
    first = story.call(
        token, idempotency_key="k", refused=["POLICY_NOT_FOUND"], edits={"verification.policyHash": ZERO_HASH}
    )
    return story.retry(first)


@CASES.invalid("recorded FRESHNESS_VIOLATION", gaps_elsewhere=["unseen-arguments"])
def x5_refused_retry_rests_on_nothing(story: Story) -> JsonObject:
    """Nothing ran under the refusal, so it does not have the gaps of the call that it names."""
    token = token_with(story, args=_DOCS)
    link = {"retryOf": story.call(token, idempotency_key="k")["receiptId"]}
    return story.call(token, idempotency_key="k", extensions=link, refused=["FRESHNESS_VIOLATION"])


def _leg(story: Story, arguments: object, number: int) -> JsonObject:
    story.result(first := story.call(token := story.token()), unfinished=True)
    link = {"continues": {"receiptId": first["receiptId"], "leg": number, "inputHash": ZERO_HASH}}
    return story.call(token, READ, arguments, extensions=link)


@CASES.violates(_BAD_LEG)
def x6_leg_has_other_arguments(story: Story) -> JsonObject:
    """The second leg is of another request than the first."""
    return _leg(story, {"force": True}, 2)


@CASES.violates(_BAD_LEG)
def x6_leg_skips_a_number(story: Story) -> JsonObject:
    """The first leg is continued by a third."""
    return _leg(story, None, 3)


@CASES.violates(_BAD_LEG)
def x6_leg_is_continued_twice(story: Story) -> JsonObject:
    """Two calls each claim to be the second leg."""
    token = story.token()
    second = story.next_leg(story.call(token))
    return story.call(token, extensions=second["extensions"])


@CASES.violates("P3 CALLER_NOT_AUTHENTICATED")
def p3_holders_key_is_revoked(story: Story) -> JsonObject:
    """The holder signs with a key that governance has revoked."""
    token = consent._held(story, APPROVER)
    story.revoke_key(APPROVER)
    return consent._holder_call(story, token, by=APPROVER)


@CASES.passes()
def u2_subject_is_also_the_holder(story: Story) -> JsonObject:
    """The token names a subject and a holder key, and the call has both."""
    token = subjects._token(story, holderKeyId=story.keys[ORCHESTRATOR].key_id)
    held = consent._holder_call(story, token)
    story.entries.pop()
    stated = held["extensions"] | {"subject": subjects._ANALYST}
    return story.call(token, extensions=stated, edits={"nonce": held["nonce"]})


@CASES.passes(gaps=["unopened-policy", "unopened-call", "unseen-denial"])
def z2_retry_is_no_leg(story: Story) -> JsonObject:
    """A retry of a private call adds no input, so nothing more is unproven."""
    token = (private := Private(story)).token()
    return story.retry(private.call(token, 2750, private.proof(token, 2750), "once"))


@CASES.passes(args=DISCLOSED, gaps=["unopened-policy", "unseen-denial"])
def z6_all_but_the_approval_is_opened(story: Story) -> JsonObject:
    """The four fields of the call are opened, and nothing else."""
    call = Private(story).pay(2750)
    del story.payloads[0]["opening"]["opened"]["approved"]
    return call


@CASES.violates("Z6 OPENING_MISMATCH", args=DISCLOSED)
def z6_opening_of_a_call_with_no_proof(story: Story) -> JsonObject:
    """An opening is disclosed for an ordinary call."""
    call = story.call()
    opened = {"approved": {"value": "0", "blinding": ZERO_HASH}}
    story.payloads[-1]["opening"] = {"format": "pfc-opening/1", "opened": opened}
    return call


# Witnesses.


@CASES.passes(args=_WITNESSED, without=["open-tail"])
def witnessed_as_the_approvers_key_expires(story: Story) -> None:
    """The approval is still in force, and only the gateway says that the key which signed it was."""
    story.register(APPROVER, name="brief", lasts=SECOND)
    token = token_with(story, approve_when=["always"])
    consent._call(story, token, consent._answer(story, token, by="brief"))
    _witness(story, 1)


_PAST = {"args": _WITNESSED, "gaps": ["past-checkpoint", "unwitnessed-tail"], "without": ["open-tail"]}


@CASES.violates("C5 TIMING_VIOLATION", "C5 TOKEN_EXPIRED", **_PAST)
def c5_expired_token_is_used_after_another_backdated_entry(story: Story) -> None:
    """The call is not the first entry that is dated too early, and its token is still found to have expired."""
    token = story.token(lasts=SECOND)
    _witness(story, SKEW_MS // 1000 + 1)
    story.root()
    story.call(token)


@CASES.violates("B8 TOKEN_EXPIRED", **_PAST)
def c5_call_admits_that_its_token_expired(story: Story) -> None:
    """The call is dated at its token's expiry, so no backdating hides that."""
    token = story.token(lasts=SECOND)
    _witness(story, SKEW_MS // 1000 + 1)
    story.wait(1000)
    story.call(token)


# People.


@CASES.violates("N1 INVALID_CONSENT", "A7 CHAIN_INTEGRITY_VIOLATION", args=_PINNED)
def n1_root_is_recorded_twice(story: Story) -> None:
    """Its consent was used the first time."""
    people._people_required(story)
    root = people._root(story)
    story.append("ARTIFACT_PUT", root["receiptId"], root)


@CASES.passes(args=_PINNED)
def n3_tool_with_a_colon_in_its_name(story: Story) -> JsonObject:
    """A target's connector ends at its first colon."""
    people._people_required(story, connectors=["files"])
    root = people._draft(story, people.COLLEAGUE) | {"permittedTargets": ["files:read:all"]}
    signed = people._consent(story, people.COLLEAGUE, "grant", [root_subject(root)])
    return people._put(story, root, signed)


@CASES.violates("L6 TOKEN_NOT_FOUND", "N7 INVALID_CONSENT", args=_PINNED)
def n7_approval_under_no_token(story: Story) -> None:
    """No grant names the admin as an approver, since the token is not in the ledger."""
    people._people_required(story)
    people._hand_in(story, people._approval(story, {"tokenId": "dtk_missing"}))


@CASES.violates("N8 INVALID_CONSENT", args=_PINNED)
def n8_unknown_credential_is_removed(story: Story) -> None:
    """An admin removes a credential that was never enrolled."""
    people._people_required(story)
    people._remove(story, people.IMPOSTOR, people.OWNER)


@CASES.violates("N9 INVALID_CONSENT", gaps=["unpinned-people"])
def n9_reset_in_the_second_entry_is_unseen(story: Story) -> None:
    """A person's reset names no earlier one, and there is one directly after GENESIS."""
    del story.entries[1:]
    story.act("CLOCK_RESET", "clock", {"reason": ""})
    people._enrol(story, people.OWNER, admin=True)
    people._reset(story)


@CASES.violates("N12 TRUST_ROOT_MISMATCH", args=_PINNED)
def n12_call_in_the_place_of_the_requirement(story: Story) -> None:
    """The call has the pinned entry's number, so it does not come before it."""
    token = story.token()
    people._people_required(story)
    story.entries.pop()
    story.call(token)


def _ended_by_the_requirement(story: Story, milliseconds: int) -> JsonObject:
    root = story.root()
    story.wait(milliseconds)
    people._enrol(story, people.OWNER, admin=True)
    people._require(story, root)
    return root


@CASES.invalid("B11 ROOT_RECEIPT_REVOKED", authorized=True, args=_PINNED)
def b11_root_is_ended_in_its_last_millisecond(story: Story) -> JsonObject:
    """A person becomes required, and the root is not listed to survive."""
    return _ended_by_the_requirement(story, 1000 * HOUR // SECOND - 1)


@CASES.passes(args=_PINNED)
def b11_root_had_expired_when_it_was_ended(story: Story) -> JsonObject:
    """A person becomes required at the very instant when the root expires, which is no revocation."""
    return _ended_by_the_requirement(story, 1000 * HOUR // SECOND)


# Bundles.


@BUNDLES.passes(gaps=["unknown-outcome", "before-person-required"], without=["undisclosed-result"])
def n12_checkpoint_ends_just_before_the_requirement(story: Story) -> JsonObject:
    """The pinned entry is the first that the checkpoint does not cover."""
    call = story.call()
    story.leave_out(people._enrol(story, people.OWNER, admin=True))
    bundle = bundle_of(story, call)
    people._require(story)
    return bundle


@BUNDLES.invalid("recorded BUDGET_EXCEEDED", without=["own-clock", "undisclosed-result"])
def k3_refusal_leaves_no_constraint_open(story: Story) -> JsonObject:
    """The arguments are not disclosed, but nothing ran with them."""
    return bundle_of(story, story.call(token_with(story, args=_DOCS), refused=["BUDGET_EXCEEDED"]))


@BUNDLES.violates("A7 CHAIN_INTEGRITY_VIOLATION", **_NO_RESULT)
def a7_neighbours_do_not_link(story: Story) -> JsonObject:
    """The token's entry names another hash than that of the root's, which stands just before it."""
    root = story.root()
    true_entry, story.entries[-1] = story.entries[-1], story.entries[-1] | {"entryHash": ZERO_HASH}
    token = story.token(root)
    story.entries[-2] = true_entry
    return bundle_of(story, story.call(token))


@BUNDLES.violates(
    "B1 TOKEN_NOT_FOUND", gaps=["unknown-outcome"], without=["unwitnessed", "undisclosed-result"]
)
def b1_witnessed_call_without_its_token(story: Story) -> JsonObject:
    """With no token, nothing shows that the witness saw the call in time."""
    return bundle_of(story, story.call(story.leave_out(story.token())), story.cosigned())


@BUNDLES.violates("L3 KEY_OWNER_MISMATCH", "C1 UNKNOWN_KEY", **_NO_RESULT)
def c1_after_a_faulty_entry(story: Story) -> JsonObject:
    """An agent registers a key, and signs the checkpoint too. Both are reported."""
    story.register("agent", by=ORCHESTRATOR)
    return bundle_of(story, story.call(), story.checkpoint(by=ORCHESTRATOR))


@BUNDLES.violates("C1 UNKNOWN_KEY", "E1 MALFORMED_ARTIFACT", without=BundleCase.usual_gaps)
def e1_call_left_out_under_a_faulty_checkpoint(story: Story) -> JsonObject:
    """Both are reported."""
    return bundle_of(story, story.leave_out(story.call()), story.checkpoint(by=ORCHESTRATOR))


@BUNDLES.violates("E1 MALFORMED_ARTIFACT", without=BundleCase.usual_gaps)
def e1_entry_twice(story: Story) -> JsonObject:
    """The last entry is repeated."""
    bundle = bundle_of(story, story.call())
    return bundle | {"entries": [*bundle["entries"], bundle["entries"][-1]]}


@BUNDLES.violates("E1 MALFORMED_ARTIFACT", without=BundleCase.usual_gaps)
def e1_entry_is_also_a_head(story: Story) -> JsonObject:
    """The last entry is listed under `heads` too."""
    return bundle_of(story, story.call()) | {"heads": [people._last_entry(story)]}


CASES.extend([*BUNDLES, *REFERENCE])
