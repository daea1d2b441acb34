"""Cases for a root that replaces another."""

from typing import Any

from pfc.format.canonical import JsonObject
from pfc.format.times import MILLISECOND
from tests.conformance.builder import HOUR, READ, WRITE, Story
from tests.conformance.case import Cases
from tests.conformance.cases.terms import limited

CASES = Cases()

_OVER = "Q2 BUDGET_EXCEEDED"
_PACED = ["calls <= 1 per 1m"]


def successor(story: Story, earlier: JsonObject, *, keeps_totals: bool = False, **terms: Any) -> JsonObject:
    link = {"receiptId": earlier["receiptId"], "keepsTotals": keeps_totals}
    return story.root(extensions={**limited(**terms), "replaces": link})


def _used_once_and_replaced(story: Story, *, keeps_totals: bool = False, **terms: Any) -> JsonObject:
    """The token under the second root."""
    earlier = story.root(extensions=limited(**terms))
    story.call(story.token(earlier, (READ, WRITE), extensions=limited(**terms)), READ)
    story.revoke(earlier)
    root = successor(story, earlier, keeps_totals=keeps_totals, **terms)
    return story.token(root, (READ, WRITE), extensions=limited(**terms))


@CASES.violates("H5 ROOT_RECEIPT_NOT_FOUND")
def h5_replaces_an_unknown_root(story: Story) -> JsonObject:
    """The root that it names is not in the ledger."""
    return successor(story, {"receiptId": "har_unknown"})


@CASES.violates("H5 CHAIN_INTEGRITY_VIOLATION")
def h5_root_is_replaced_twice(story: Story) -> JsonObject:
    """Two roots would each take over what was left of one."""
    earlier = story.root()
    story.revoke(earlier)
    successor(story, earlier)
    return successor(story, earlier)


@CASES.violates("H6 CHAIN_INTEGRITY_VIOLATION")
def h6_replaced_root_is_in_force(story: Story) -> JsonObject:
    """The earlier root is not revoked, and has a millisecond left."""
    earlier = story.root()
    story.wait(HOUR // MILLISECOND - 1)
    return successor(story, earlier)


@CASES.passes()
def h6_replaced_root_has_expired(story: Story) -> JsonObject:
    """A root that has expired needs no revocation."""
    earlier = story.root()
    story.wait(HOUR // MILLISECOND)
    return successor(story, earlier)


@CASES.violates(_OVER)
def q2_total_is_kept_by_an_amendment(story: Story) -> JsonObject:
    """The one call of the budget was made under the earlier root."""
    return story.call(_used_once_and_replaced(story, keeps_totals=True, max_calls=1))


@CASES.passes()
def q2_total_starts_afresh_on_renewal(story: Story) -> JsonObject:
    """The same, where the new root does not keep totals."""
    return story.call(_used_once_and_replaced(story, max_calls=1))


@CASES.violates(_OVER, gaps_elsewhere=["own-pace"])
def q2_period_is_kept_on_renewal(story: Story) -> JsonObject:
    """A second call in one minute, under a root that does not keep totals."""
    return story.call(_used_once_and_replaced(story, budgets=_PACED))


@CASES.passes(gaps=["own-pace"])
def q2_kept_charge_leaves_its_period(story: Story) -> JsonObject:
    """The charge that was taken over keeps its own time."""
    token = _used_once_and_replaced(story, budgets=_PACED)
    story.wait(60_000)
    return story.call(token)


@CASES.violates("P2 APPROVAL_REQUIRED")
def p2_after_a_call_under_the_replaced_root(story: Story) -> JsonObject:
    """A write with no approval, after a read under the earlier root. Neither root names a group."""
    token = _used_once_and_replaced(story, approve_when=[f"{WRITE} after {READ} within 1m"])
    return story.call(token, WRITE)
