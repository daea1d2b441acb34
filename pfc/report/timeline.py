"""Counts over time, in a bounded number of intervals that widen as the ledger's span grows."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Literal, NamedTuple

from pfc.format.times import MILLISECOND, SECOND

Mark = Literal["allowed", "violating", "refused", "revocations", "violations"]

MOST_INTERVALS = 72
_DAY = 86_400 * SECOND


def _widths() -> Iterator[int]:
    """Each divides the next, so that intervals merge exactly."""
    yield from (milliseconds * MILLISECOND for milliseconds in (1, 5, 10, 50, 100, 500))
    yield from (seconds * SECOND for seconds in (1, 5, 10, 30, 60, 300, 600, 1800))
    yield from (hours * 3600 * SECOND for hours in (1, 3, 6, 12))
    yield from (_DAY << doublings for doublings in count())


class Interval(NamedTuple):
    start: int
    counts: Counter[Mark]


class Timeline:
    def __init__(self) -> None:
        self._widths = _widths()
        self.width = next(self._widths)
        self._counts: defaultdict[int, Counter[Mark]] = defaultdict(Counter)

    def add(self, instant: int, mark: Mark) -> None:
        number = instant // self.width
        is_new = number not in self._counts
        self._counts[number][mark] += 1
        while is_new and max(self._counts) - min(self._counts) >= MOST_INTERVALS:
            self._widen()

    def intervals(self) -> list[Interval]:
        """From the first mark to the last, the empty ones included."""
        numbers = range(min(self._counts), max(self._counts) + 1) if self._counts else ()
        return [Interval(number * self.width, self._counts.get(number, Counter())) for number in numbers]

    def _widen(self) -> None:
        width, narrow = next(self._widths), self._counts
        self._counts = defaultdict(Counter)
        for number, counts in narrow.items():
            self._counts[number * self.width // width].update(counts)
        self.width = width
