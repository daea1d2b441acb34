"""Cases for constraints and budgets."""

from typing import Any

from pfc.format.canonical import JsonObject
from pfc.grants.terms_text import parse_terms
from pfc.home import APPROVER
from tests.conformance.builder import READ, Story
from tests.conformance.case import Cases

CASES = Cases()

DISCLOSED = ["--payloads", "payloads.jsonl"]
_DOCS = ["path under /srv/docs"]


def limited(**options: Any) -> JsonObject:
    return parse_terms(**options).model_dump(mode="json", by_alias=True, exclude_defaults=True)


def token_with(story: Story, **options: Any) -> JsonObject:
    return story.token(extensions=limited(**options))


def _pay(story: Story, token: JsonObject, amount: float, stated: str) -> JsonObject:
    spent = {"spent": [{"field": ["amount"], "amount": stated}]}
    return story.call(token, READ, {"amount": amount}, extensions=spent)


@CASES.violates("K1 SCOPE_EXCEEDS_PARENT")
def k1_token_drops_a_constraint(story: Story) -> JsonObject:
    """The root confines a path, and the token says nothing of it."""
    return story.token(story.root(extensions=limited(args=_DOCS)))


@CASES.violates("K1 SCOPE_EXCEEDS_PARENT")
def k1_token_raises_a_budget(story: Story) -> JsonObject:
    """The token allows one call more than its root."""
    return story.token(story.root(extensions=limited(max_calls=5)), extensions=limited(max_calls=6))


@CASES.violates("K1 SCOPE_EXCEEDS_PARENT")
def k1_token_raises_a_threshold(story: Story) -> JsonObject:
    """The token asks for approval at a higher amount than its root."""
    root = story.root(extensions=limited(approve_when=["amount > 10"]))
    return story.token(root, extensions=limited(approve_when=["amount > 11"]))


@CASES.passes()
def k1_token_narrows_each_term(story: Story) -> JsonObject:
    """A subfolder, fewer calls, and approval at a lower amount."""
    root = story.root(extensions=limited(args=_DOCS, max_calls=5, approve_when=["amount > 10"]))
    return story.token(
        root, extensions=limited(args=["path under /srv/docs/a"], max_calls=4, approve_when=["amount > 9"])
    )


@CASES.violates("K2 UNKNOWN_KEY")
def k2_holder_key_is_not_registered(story: Story) -> JsonObject:
    """The token names a holder key that the ledger does not know."""
    return token_with(story, holder_key_id="key_unknown")


@CASES.violates("K3 CONSTRAINT_VIOLATED", args=DISCLOSED)
def k3_call_outside_a_constraint(story: Story) -> JsonObject:
    """The gateway passes /srv/docs-old under a constraint to /srv/docs. The payload shows it."""
    return story.call(token_with(story, args=_DOCS), READ, {"path": "/srv/docs-old/a"})


@CASES.passes(gaps=["unseen-arguments"])
def k3_call_outside_a_constraint_undisclosed(story: Story) -> JsonObject:
    """The same call without its payload. The constraint is listed as not established."""
    return story.call(token_with(story, args=_DOCS), READ, {"path": "/srv/docs-old/a"})


@CASES.passes(gaps=["unseen-arguments", "unchecked-leg"])
def k3_later_leg(story: Story) -> JsonObject:
    """A constraint binds a call's arguments, and not the input that its second leg adds."""
    return story.next_leg(story.call(token_with(story, args=_DOCS)))


@CASES.violates("Q1 SPENDING_MISSTATED", args=DISCLOSED)
def q1_amount_understated(story: Story) -> JsonObject:
    """The gateway charges 1 to the budget for a call of 1000."""
    return _pay(story, token_with(story, budgets=["sum amount <= 10"]), 1000, "1")


@CASES.violates("Q1 SPENDING_MISSTATED")
def q1_amount_not_stated(story: Story) -> JsonObject:
    """The gateway charges nothing to a budget on a sum. That shows without the payload."""
    return story.call(token_with(story, budgets=["sum amount <= 10"]), READ, {"amount": 1})


@CASES.violates("Q2 BUDGET_EXCEEDED")
def q2_one_call_too_many(story: Story) -> JsonObject:
    """The gateway passes a second call on a budget of one."""
    token = token_with(story, max_calls=1)
    story.call(token)
    return story.call(token)


@CASES.passes(args=DISCLOSED)
def q2_sum_reaches_the_budget_exactly(story: Story) -> JsonObject:
    """0.1 and 0.2 make 0.3, which they do not in floating point."""
    token = token_with(story, budgets=["sum amount <= 0.3"])
    _pay(story, token, 0.1, "0.1")
    return _pay(story, token, 0.2, "0.2")


@CASES.violates("Q2 BUDGET_EXCEEDED", gaps=["unseen-amount"])
def q2_sum_over_the_budget(story: Story) -> JsonObject:
    """The stated amounts add up to more than the budget."""
    token = token_with(story, budgets=["sum amount <= 0.3"])
    _pay(story, token, 0.1, "0.1")
    return _pay(story, token, 0.21, "0.21")


@CASES.violates("Q2 BUDGET_EXCEEDED")
def q2_children_exceed_their_parent(story: Story) -> JsonObject:
    """Two tokens each keep to their own budget of one call, and together break that of the token above."""
    parent = story.token(to=APPROVER, extensions={**limited(max_calls=1), "maxDepth": 1})
    first, second = (story.token(parent, issuer=APPROVER, extensions=limited(max_calls=1)) for _ in range(2))
    story.call(first)
    return story.call(second)


def _second_call_after(story: Story, milliseconds: int) -> JsonObject:
    token = token_with(story, budgets=["calls <= 1 per 1m"])
    story.call(token)
    story.wait(milliseconds)
    return story.call(token)


@CASES.violates("Q2 BUDGET_EXCEEDED", gaps_elsewhere=["own-pace"])
def q2_just_within_the_period(story: Story) -> JsonObject:
    """At one call a minute, the second comes a millisecond early."""
    return _second_call_after(story, 59_999)


def _call_after_a_reset(story: Story, milliseconds: int) -> JsonObject:
    token = token_with(story, budgets=["calls <= 1 per 1m"])
    story.wait(600_000)
    story.call(token)
    story.wait(-500_000)
    story.act("CLOCK_RESET", "clock", {"reason": "a wrong clock"})
    story.wait(milliseconds)
    return story.call(token)


@CASES.violates("Q2 BUDGET_EXCEEDED", gaps_elsewhere=["own-pace"])
def q2_just_within_the_period_after_a_reset(story: Story) -> JsonObject:
    """The clock is set back past a charge, and the next call comes a millisecond short of a period later."""
    return _call_after_a_reset(story, 59_999)


@CASES.passes(gaps=["own-pace", "reset-pace"])
def q2_one_period_after_a_reset(story: Story) -> JsonObject:
    """The clock is set back past a charge, and the next call comes exactly a period later."""
    return _call_after_a_reset(story, 60_000)


@CASES.passes(gaps=["own-pace"])
def q2_one_period_later(story: Story) -> JsonObject:
    """At one call a minute, the second comes exactly a minute later."""
    return _second_call_after(story, 60_000)
