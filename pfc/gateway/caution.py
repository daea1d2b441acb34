"""What the gateway refuses although the terms, as they were signed, allow it.

An audit must keep to the signed meaning of a term, or honest ledgers would fail. A gateway can know better: it
puts the newest version of each test to the arguments, and counts an amount as a server would round it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import reduce
from typing import Any

from pfc.format.codes import Code, Failure
from pfc.format.grants import Token
from pfc.format.receipts import Boundary
from pfc.format.terms.fields import EXACT, FieldError, amount_at, as_double, values_at
from pfc.format.terms.models import Constraint
from pfc.format.text import quoted
from pfc.verify.bindings import constraints_on
from pfc.verify.budgets import accounts
from pfc.verify.state import LedgerState


def misgivings(state: LedgerState, call: Boundary, arguments: Any, now: int) -> tuple[Failure, ...]:
    """Why a call that breaks no rule must not run."""
    token = state.artifacts.find(call.token_id, Token)
    if token is None or not token.has_terms:
        return ()
    reasons = dict.fromkeys(_reasons(state, token, call, arguments, now))
    return tuple(Failure(Code.CONSTRAINT_VIOLATED, "gateway", call.id, reason) for reason in reasons)


def _reasons(state: LedgerState, token: Token, call: Boundary, arguments: Any, now: int) -> Iterator[str]:
    grants = state.artifacts.grants_over(token)
    for term in constraints_on(grants, call.target):
        if fault := _newest_fault(term, arguments):
            yield f"the constraint {quoted(str(term))} is not met: {fault}"
    if not call.extensions.starts_a_call:
        return
    for account in accounts(grants, call.target):
        field = account.budget.field
        if field and _rounds_past(arguments, field, state.spending.left(account, now)):
            yield f"once a server has rounded it, the amount is over the budget {quoted(str(account.budget))}"
    for rule in (rule for grant in grants for rule in grant.extensions.approvals):
        if (
            rule.above
            and rule.applies_to(call.target)
            and _rounds_past(arguments, rule.field, Decimal(rule.above))
        ):
            yield f"once a server has rounded it, the amount is over the threshold of {quoted(str(rule))}"


def _newest_fault(term: Constraint, arguments: Any) -> str | None:
    from pfc.format.terms.checks import newest_version

    version = newest_version(term.test)
    return None if version == term.version else term.model_copy(update={"version": version}).fault(arguments)


def _rounds_past(arguments: Any, field: Sequence[str], limit: Decimal) -> bool:
    with suppress(FieldError):
        if amount_at(arguments, field) <= limit:
            return reduce(EXACT.add, map(as_double, values_at(arguments, field))) > limit
    return False
