"""Whether an approval rule applies to a call: always, above a threshold, `unless` a test holds, or `after` a tool."""

from decimal import Decimal
from typing import Any

from pfc.format.grants import Root
from pfc.format.receipts import Boundary
from pfc.format.terms.fields import FieldError, amount_at
from pfc.format.terms.models import After, ApprovalRule
from pfc.verify import gaps
from pfc.verify.gaps import Gap
from pfc.verify.rules.cases import UNDISCLOSED
from pfc.verify.state import LedgerState

DEMAND_GAPS = (gaps.UNSEEN_THRESHOLD, gaps.UNSEEN_EXEMPTION, gaps.OWN_INTERVAL, gaps.UNSEEN_PRECEDENT)


def demand(
    state: LedgerState, root: Root, rule: ApprovalRule, call: Boundary, arguments: Any, now: int
) -> bool | Gap:
    """Whether the rule asks for approval of this call, or the gap that leaves it open."""
    if rule.unless is not None:
        return gaps.UNSEEN_EXEMPTION if arguments is UNDISCLOSED else rule.unless.fault(arguments) is not None
    if rule.after is not None:
        found = _follows(state, root, rule.after, now)
        return found if call.allowed else found is True
    return rule.above is None or _is_over(rule, Decimal(rule.above), call, arguments)


def _follows(state: LedgerState, root: Root, after: After, now: int) -> bool | Gap:
    age = state.precedents.age_ms(root, after.target, now)
    if age is not None and age < after.within_ms:
        return True
    if state.is_excerpt:
        return gaps.UNSEEN_PRECEDENT
    return age is not None and gaps.OWN_INTERVAL


def _is_over(rule: ApprovalRule, threshold: Decimal, call: Boundary, arguments: Any) -> bool | Gap:
    if arguments is UNDISCLOSED:
        stated = (Decimal(item.amount) for item in call.extensions.spent if item.field == rule.field)
        return any(amount > threshold for amount in stated) or gaps.UNSEEN_THRESHOLD
    try:
        return amount_at(arguments, rule.field) > threshold
    except FieldError:
        return True
