"""Cases at the edges of rules: exact bounds, long chains, and each of the things that a call's authority rests on."""

from pfc.format.canonical import ZERO_HASH, JsonObject, hash_of
from pfc.format.keys import GOVERNANCE
from pfc.format.times import SECOND
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR
from tests.conformance.builder import ABSENT, READ, SKEW_MS, WRITE, Story
from tests.conformance.case import BundleCase, Cases, ReferenceCase
from tests.conformance.cases.bundles import bundle_of
from tests.conformance.cases.conditions import watchful_token
from tests.conformance.cases.consent import approved, approved_call
from tests.conformance.cases.private import Private
from tests.conformance.cases.terms import DISCLOSED, limited, token_with

CASES = Cases()
BUNDLES = Cases(BundleCase)
REFERENCE = Cases(ReferenceCase)

_WITNESSED = ["--checkpoint", "held.checkpoint", "--trust", "trust.json"]
_ANSWER = ("answerId", "requestId", "tokenId", "action", "target", "payloadHash", "expiresAt", "reason")
_UNOPENED = ["unopened-policy", "unopened-call", "unseen-denial"]


def _witness(story: Story, seconds_later: int = 0) -> None:
    story.attachments["held.checkpoint"] = str(story.cosigned(seconds_later)).encode()


def _delegable(story: Story, tools: tuple[str, ...] = (READ,)) -> JsonObject:
    story.register("agent")
    return story.token(tools=tools, to="agent", extensions={"maxDepth": 1})


@CASES.violates("A7 CHAIN_INTEGRITY_VIOLATION")
def a7_genesis_again(story: Story) -> None:
    """The first entry's payload is recorded a second time."""
    story.append("GENESIS", "genesis", story.entries[0]["payload"])


@CASES.violates("T6 SCOPE_EXCEEDS_PARENT", "T7 SCOPE_EXCEEDS_PARENT")
def t6_t7_inherited_from_the_parent_token(story: Story) -> JsonObject:
    """A token keeps within its parent token, which is wider than the root."""
    return story.token(_delegable(story, (READ, "files:delete")), issuer="agent")


@CASES.violates("X3 CHAIN_INTEGRITY_VIOLATION")
def x3_parent_token_under_another_root(story: Story) -> JsonObject:
    """A token names one root, and a parent token that hangs from another."""
    parent = _delegable(story)
    link = {"parent": {"tokenId": parent["tokenId"], "tokenHash": hash_of(parent)}}
    return story.token(story.root(), issuer="agent", extensions=link)


@CASES.violates("Z1 INVALID_POLICY_STATE")
def z1_root_names_no_origin(story: Story) -> JsonObject:
    """A proof is bound to the origin in its root, so the root must have one."""
    return Private(story, edits={"origin": ABSENT}).root


@CASES.violates("Z7 INVALID_POLICY_STATE")
def z7_token_names_a_holder(story: Story) -> JsonObject:
    """No holder can sign a private call."""
    return Private(story).token(holderKeyId=story.keys[ORCHESTRATOR].key_id)


@CASES.violates("L2 TIMING_VIOLATION")
def l2_token_in_a_faulty_entry_still_counts(story: Story) -> None:
    """The token's entry is dated too early, and that is the only fault: a later call finds the token."""
    story.wait(1)
    root = story.root()
    story.wait(-1)
    token = story.token(root)
    story.wait(1)
    story.call(token)


@CASES.violates("X7 CALLER_NOT_AUTHENTICATED")
def x7_bearer_of_no_secret(story: Story) -> JsonObject:
    """The caller is recorded as a bearer, and the token has no secret to bear."""
    return story.call(extensions={"caller": "bearer"})


@CASES.violates("T6 SCOPE_EXCEEDS_PARENT", "T7 SCOPE_EXCEEDS_PARENT")
def t13_invalid_token_is_no_use(story: Story) -> None:
    """A token that is wider than its root leaves the root's one use to the next token."""
    root = story.root([READ], max_uses=1)
    story.token(root, [WRITE])
    story.token(root)


@CASES.violates("X4 SCOPE_EXCEEDS_PARENT")
def x4_as_deep_as_the_parent_token(story: Story) -> JsonObject:
    """A token allows as much further delegation as its parent token does."""
    return story.token(_delegable(story), issuer="agent", extensions={"maxDepth": 1})


@CASES.violates("L6 CHAIN_INTEGRITY_VIOLATION")
def l6_answer_id_used_twice(story: Story) -> None:
    """The approver signs a second approval under the id of the first."""
    _, answer_id = approved(story)
    story.act("APPROVAL", answer_id, {name: story.entries[-1]["payload"][name] for name in _ANSWER}, APPROVER)


@CASES.passes()
def b16_first_entry_as_the_head_twice(story: Story) -> None:
    """Two calls name entry 0 as their head, so the head does not go back."""
    token = story.token()
    head = {"sequenceNumber": 0, "headHash": story.entries[0]["entryHash"], "capturedAt": story.time()}
    for _ in range(2):
        story.result(story.call(token, edits={"verification.ledgerHead": head}))


@CASES.violates("C1 UNKNOWN_KEY", args=["--checkpoint", "held.checkpoint"])
def c1_signers_registration_was_cut(story: Story) -> None:
    """The checkpoint covers more than the ledger, and the entry that registered its key is gone."""
    story.register(GATEWAY, name="next")
    story.attachments["held.checkpoint"] = str(story.checkpoint(by="next")).encode()
    story.entries.pop()


@CASES.violates("L6 TOKEN_NOT_FOUND")
def l6_answer_under_no_token(story: Story) -> None:
    """Governance approves a request under a token that is not in the ledger."""
    approved(story)
    answer = {name: story.entries[-1]["payload"][name] for name in _ANSWER}
    story.act("APPROVAL", "ans_other", answer | {"answerId": "ans_other", "tokenId": "dtk_missing"})


@CASES.invalid("P2 APPROVAL_REQUIRED")
def p2_refused_after_a_read(story: Story) -> JsonObject:
    """The replay confirms the refusal of a write that follows a read."""
    token = watchful_token(story)
    story.call(token, READ)
    return story.call(token, WRITE, refused=["APPROVAL_REQUIRED"])


def _one_call_of(target: str) -> JsonObject:
    return {"budgets": [budget | {"target": target} for budget in limited(max_calls=1)["budgets"]]}


@CASES.passes()
def q2_spent_budget_of_another_tool(story: Story) -> JsonObject:
    """The budget on writes is used up, and a read is not held to it."""
    token = story.token(tools=(READ, WRITE), extensions=_one_call_of(WRITE))
    story.call(token, WRITE)
    return story.call(token, READ)


@CASES.passes()
def z7_budget_on_all_calls(story: Story) -> JsonObject:
    """A budget on the number of calls shows nothing of a private call."""
    return Private(story).token(**limited(max_calls=1))


@CASES.violates("Z7 INVALID_POLICY_STATE")
def z7_budget_names_a_tool(story: Story) -> JsonObject:
    """The ledger does not show which tool a private call used, so no budget can count one."""
    return Private(story).token(**_one_call_of("bank:pay"))


@CASES.passes()
def k1_budget_on_a_tool_that_the_token_lacks(story: Story) -> JsonObject:
    """A token that may only read need not restate its root's budget on writes."""
    return story.token(story.root(extensions=_one_call_of(WRITE)), [READ])


@CASES.violates("X4 SCOPE_EXCEEDS_PARENT")
def x4_one_deeper_than_the_root_allows(story: Story) -> JsonObject:
    """The root allows one further delegation, and its token two."""
    return story.token(story.root(extensions={"maxDepth": 1}), extensions={"maxDepth": 2})


@CASES.passes(args=["--checkpoint", "held.checkpoint"], without=["open-tail"])
def c2_first_entry_alone(story: Story) -> None:
    """The smallest checkpoint covers only GENESIS."""
    del story.entries[1:]
    story.attachments["held.checkpoint"] = str(story.checkpoint(by=GOVERNANCE)).encode()


@CASES.invalid("Q1 CONSTRAINT_VIOLATED", args=DISCLOSED)
def q1_refused_for_the_second_sum(story: Story) -> JsonObject:
    """A refusal states no amounts. Its arguments have what one budget counts, and lack what the next does."""
    token = token_with(story, budgets=["sum amount <= 10", "sum fee <= 10"])
    return story.call(token, READ, {"amount": 1}, refused=["CONSTRAINT_VIOLATED"])


def _stating(story: Story, amount: str) -> JsonObject:
    token = token_with(story, approve_when=["amount > 4000"])
    spent = {"spent": [{"field": ["amount"], "amount": amount}]}
    return story.call(token, READ, {"amount": int(amount)}, extensions=spent)


@CASES.passes(gaps=["unseen-threshold"])
def p2_stated_amount_at_the_threshold(story: Story) -> JsonObject:
    """Without the payload, the receipt's own amount equals the threshold."""
    return _stating(story, "4000")


@CASES.violates("P2 APPROVAL_REQUIRED")
def p2_stated_amount_above_the_threshold(story: Story) -> JsonObject:
    """Without the payload, the receipt's own amount shows that the call needed approval."""
    return _stating(story, "4001")


@CASES.passes(args=_WITNESSED, without=["open-tail", "own-clock"])
def witnessed_before_the_approval_expires(story: Story) -> None:
    """A witness cosigns in the last second of the call's approval."""
    approved_call(story)
    _witness(story, 59)


@CASES.passes(args=_WITNESSED, without=["open-tail"])
def witnessed_as_the_approval_expires(story: Story) -> None:
    """The token is still in force, and only the gateway says that the approval was."""
    approved_call(story)
    _witness(story, 60)


@CASES.passes(args=_WITNESSED, gaps=_UNOPENED, without=["open-tail", "own-clock"])
def witnessed_before_the_proof_lapses(story: Story) -> None:
    """A witness cosigns a private call at once."""
    Private(story).pay(2750)
    _witness(story)


def _started_after_expiry(story: Story, milliseconds: int) -> JsonObject:
    call = story.call(story.token(lasts=SECOND))
    story.wait(1000 + milliseconds)
    return story.result(call, edits={"startedAt": story.time()})


@REFERENCE.passes()
def a9_started_within_skew_of_expiry(story: Story) -> JsonObject:
    """The reference reads its clock again for `startedAt`, so it may start just under the skew late."""
    return _started_after_expiry(story, SKEW_MS - 1)


@REFERENCE.violates("A9 TIMING_VIOLATION")
def a9_started_the_skew_after_expiry(story: Story) -> JsonObject:
    """The effect starts the whole skew after the token expired."""
    return _started_after_expiry(story, SKEW_MS)


@BUNDLES.passes(gaps=["unknown-outcome"], without=["undisclosed-arguments", "undisclosed-result"])
def k3_retry_disclosed(story: Story) -> JsonObject:
    """A retry's arguments are those of the call that it repeats, so both are held to the constraint."""
    token = token_with(story, args=["path under /srv/docs"])
    first = story.call(token, READ, {"path": "/srv/docs/a.txt"}, idempotency_key="k")
    return bundle_of(story, story.retry(first), disclose=["payload"])


@BUNDLES.passes(gaps=_UNOPENED, without=["undisclosed-arguments"])
def z6_payload_without_its_opening(story: Story) -> JsonObject:
    """Nothing ties the disclosed arguments to the commitments that the proof is about."""
    story.result(call := Private(story).pay(2750))
    return bundle_of(story, call, disclose=["payload"])


@BUNDLES.violates("A2 POLICY_NOT_FOUND", gaps=["unknown-outcome"], without=["undisclosed-result"])
def a2_other_policy_hash(story: Story) -> JsonObject:
    """The call was checked under another policy than its token's."""
    return bundle_of(story, story.call(edits={"verification.policyHash": ZERO_HASH}))


@BUNDLES.passes(without=["undisclosed-arguments", "undisclosed-result"])
def second_leg_disclosed(story: Story) -> JsonObject:
    """The first leg had no input, so the second leg's is all that there is to disclose."""
    story.result(leg := story.next_leg(story.call()))
    return bundle_of(story, leg, disclose=["payload", "input", "result"])


@BUNDLES.violates("E1 MALFORMED_ARTIFACT", without=BundleCase.usual_gaps)
def e1_unreadable_entry(story: Story) -> JsonObject:
    """One of the bundle's entries is an empty object."""
    bundle = bundle_of(story, story.call())
    return bundle | {"entries": [*bundle["entries"], {}]}


CASES.extend([*BUNDLES, *REFERENCE])
