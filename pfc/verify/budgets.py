"""The state of budgets: how much of each has been spent.

A call is charged to its token and to every grant above it, so delegating never multiplies a budget.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary
from pfc.format.terms.fields import EXACT
from pfc.format.terms.models import Budget
from pfc.format.times import MILLISECOND
from pfc.verify.tables import Table, scoped

# What a call adds to a budget, by the budget's field. One on the number of calls has the empty field.
Costs = Mapping[tuple[str, ...], Decimal]

_ONE_CALL = Decimal(1)
_LOOKS_AHEAD = 8
_STARTS_KEPT = 4096


class Account(NamedTuple):
    """One budget of one grant."""

    grant_id: str
    key: str
    budget: Budget


def costs_of(call: Boundary) -> Costs:
    """Of two statements about one field, the larger counts."""
    costs: dict[tuple[str, ...], Decimal] = {}
    for item in call.extensions.spent:
        field, amount = item.field, Decimal(item.amount)
        costs[field] = max(costs.get(field, amount), amount)
    costs[()] = _ONE_CALL
    return costs


def accounts(grants: Sequence[Root | Token], target: str | None = None) -> Iterator[Account]:
    for grant in grants:
        for number, budget in enumerate(grant.extensions.budgets):
            if target is None or budget.applies_to(target):
                yield Account(grant.id, scoped(grant.id, str(number)), budget)


class _Total(NamedTuple):
    """An account after its last charge. Times are in milliseconds."""

    charges: int = 0
    amount: str = "0"
    latest: int = 0
    # How many resets of the clock `latest` allows for.
    resets: int = 0
    # The furthest time from which a reset has brought a charge back.
    redated_from: int = 0


_UNUSED = _Total()


class Spending:
    """A running total for each budget. One with a period also has the time and total before each charge.

    A charge was made before any later reset of the clock, so it counts as made no later than the time of the
    reset. It then stays in its budget for a whole period: a reset neither refills a budget nor leaves it stuck.
    """

    def __init__(self, table: Callable[[str], Table]) -> None:
        self._totals = table("budget-totals")
        self._charges = table("budget-charges")
        self._clock = table("budget-clock")
        # For each account, the charge at which its period was last found to start. No answer depends on it.
        self._last_starts: dict[str, int] = {}

    def spent(self, account: Account, now: int) -> Decimal:
        """In all, or in the period that ends now. A charge exactly one period old has left it."""
        count, total, _, _, _ = self._total(account)
        if account.budget.period_ms is None:
            return Decimal(total)
        first = self._first_in_period(account, count, now)
        before = total if first == count else self._charge(account, first)[1]
        return EXACT.subtract(Decimal(total), Decimal(before))

    def left(self, account: Account, now: int) -> Decimal:
        return EXACT.subtract(Decimal(account.budget.limit), self.spent(account, now))

    def covers(self, account: Account, cost: Decimal, now: int) -> bool:
        """Whether that much is left. What fits beside every charge ever made fits in any period."""
        _, ever, _, _, _ = self._totals.get(account.key) or _UNUSED
        return EXACT.add(Decimal(ever), cost) <= Decimal(account.budget.limit) or cost <= self.left(
            account, now
        )

    def was_redated(self, account: Account, now: int) -> bool:
        """Whether a reset has brought a charge back from a time that is in this period, or after it."""
        if not self._resets():
            return False
        return self._total(account).redated_from > max(
            0, now // MILLISECOND - (account.budget.period_ms or 0)
        )

    def charge(self, charged: Sequence[Account], costs: Costs, now: int) -> None:
        for account in charged:
            count, before, latest, resets, redated_from = self._total(account)
            time = max(latest, now // MILLISECOND)
            if account.budget.period_ms is not None:
                self._charges[f"{account.key}:{count}"] = [time, before, resets]
            after = str(EXACT.add(Decimal(before), costs.get(account.budget.field, 0)))
            self._totals[account.key] = [count + 1, after, time, resets, redated_from]

    def carry_over(self, earlier: Root, root: Root, now: int, *, keeps_totals: bool) -> None:
        """Start each budget of `root` with the charges that count now in its like under the root that it replaces."""
        for account in accounts([root]):
            source = next(
                (each for each in accounts([earlier]) if each.budget.counts_as(account.budget)), None
            )
            if source is None or not (keeps_totals or account.budget.period_ms):
                continue
            total = self._total(source)
            if account.budget.period_ms is not None:
                counting = range(self._first_in_period(source, total.charges, now), total.charges)
                for number, old in enumerate(counting):
                    self._charges[f"{account.key}:{number}"] = self._charges.get(f"{source.key}:{old}")
                total = total._replace(charges=len(counting))
            self._totals[account.key] = list(total)

    def clock_was_reset(self, now: int) -> None:
        self._clock["resets"] = [*self._resets(), now // MILLISECOND]

    def _first_in_period(self, account: Account, count: int, now: int) -> int:
        """The charges are in order of time, and a period's start moves little from one call to the next."""
        start = now // MILLISECOND - (account.budget.period_ms or 0)

        def time_of(number: int) -> int:
            return self._charge(account, number)[0]

        low, high = 0, count
        # Times only grow, so each look narrows the search, however wrong the guess is.
        guess = self._last_starts.get(account.key, 0)
        for number in range(max(0, guess - 1), guess + _LOOKS_AHEAD):
            if number >= high:
                break
            low, high = (number + 1, high) if time_of(number) <= start else (low, number)
        first = bisect_right(range(count), start, low, high, key=time_of) if low < high else low
        if first != guess:
            if len(self._last_starts) >= _STARTS_KEPT:
                self._last_starts.clear()
            self._last_starts[account.key] = first
        return first

    def _resets(self) -> list[int]:
        return self._clock.get("resets") or []

    def _total(self, account: Account) -> _Total:
        total, resets = _Total._make(self._totals.get(account.key) or _UNUSED), self._resets()
        if total.resets == len(resets):
            return total
        latest = min([total.latest, *resets[total.resets :]])
        redated_from = max(total.redated_from, total.latest if latest < total.latest else 0)
        return _Total(total.charges, total.amount, latest, len(resets), redated_from)

    def _charge(self, account: Account, number: int) -> tuple[int, str]:
        time, total, earlier_resets = self._charges.get(f"{account.key}:{number}")
        later_resets = self._resets()[earlier_resets:]
        return min(time, *later_resets) if later_resets else time, total
