"""The state of budgets: how much of each has been spent.

A call is charged to its token and to every grant above it, so delegating never multiplies a budget.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary
from pfc.format.terms.fields import EXACT
from pfc.format.terms.models import Budget
from pfc.format.times import MILLISECOND
from pfc.verify.tables import Table, scoped


class Account(NamedTuple):
    """One budget of one grant."""

    grant_id: str
    key: str
    budget: Budget

    def cost(self, call: Boundary) -> Decimal | None:
        """None if the call does not state it. Of two statements, the larger counts."""
        if not self.budget.field:
            return Decimal(1)
        stated = (Decimal(item.amount) for item in call.extensions.spent if item.field == self.budget.field)
        return max(stated, default=None)


def accounts(grants: Sequence[Root | Token], target: str | None = None) -> Iterator[Account]:
    for grant in grants:
        for number, budget in enumerate(grant.extensions.budgets):
            if target is None or budget.applies_to(target):
                yield Account(grant.id, scoped(grant.id, str(number)), budget)


class Spending:
    """A running total for each budget. One with a period also has the time and total before each charge."""

    def __init__(self, table: Callable[[str], Table]) -> None:
        self._totals = table("budget-totals")
        self._charges = table("budget-charges")

    def spent(self, account: Account, now: int) -> Decimal:
        """In all, or in the period that ends now. A charge exactly one period old has left it."""
        count, total, _ = self._totals.get(account.key) or (0, "0", 0)
        if account.budget.period_ms is None:
            return Decimal(total)
        start = now // MILLISECOND - account.budget.period_ms
        first = bisect_right(range(count), start, key=lambda number: self._charge(account, number)[0])
        before = total if first == count else self._charge(account, first)[1]
        return EXACT.subtract(Decimal(total), Decimal(before))

    def left(self, account: Account, now: int) -> Decimal:
        return EXACT.subtract(Decimal(account.budget.limit), self.spent(account, now))

    def charge(self, grants: Sequence[Root | Token], call: Boundary, now: int) -> None:
        for account in accounts(grants, call.target):
            count, total, latest = self._totals.get(account.key) or (0, "0", 0)
            # Setting the ledger's clock back must not refill a budget.
            time = max(latest, now // MILLISECOND)
            if account.budget.period_ms is not None:
                self._charges[f"{account.key}:{count}"] = [time, total]
            new_total = EXACT.add(Decimal(total), account.cost(call) or 0)
            self._totals[account.key] = [count + 1, str(new_total), time]

    def _charge(self, account: Account, number: int) -> tuple[int, str]:
        time, total = self._charges.get(f"{account.key}:{number}")
        return time, total
