"""A list of bounded length, which keeps what matters most and counts the rest."""

import heapq
from collections.abc import Iterator
from typing import Generic, TypeVar

# The most rows in a list on the page.
LISTED = 200
# The most tools, callers or kinds of trouble that are told apart, since an agent can invent names without end.
TOLD_APART = 5000

T = TypeVar("T")


class Shortlist(Generic[T]):
    def __init__(self, length: int | None = None) -> None:
        self.count = 0
        self._length = length or LISTED
        self._kept: list[tuple[tuple[int, ...], int, T]] = []

    def add(self, item: T, *rank: int) -> None:
        """The highest ranks are kept, and among equals the newest."""
        self.count += 1
        push = heapq.heappush if len(self._kept) < self._length else heapq.heappushpop
        push(self._kept, (rank, self.count, item))

    def __iter__(self) -> Iterator[T]:
        """In the order in which they came."""
        return (item for _, _, item in sorted(self._kept, key=lambda kept: kept[1]))

    def __len__(self) -> int:
        return len(self._kept)

    @property
    def left_out(self) -> int:
        return self.count - len(self._kept)
