"""The storage that ledger state is kept in, and the simple shapes built on it."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from pfc.format.entries import Entry


class Table(Protocol):
    """A map from text to JSON values. A dict will do."""

    def get(self, key: str, /) -> Any: ...

    def __setitem__(self, key: str, value: Any, /) -> None: ...


class Entries(Protocol):
    """The entries before the current position."""

    def load(self, position: int) -> Entry: ...

    def hash_at(self, position: int) -> str | None: ...


class Listing:
    """Positions in the order they were added."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def __len__(self) -> int:
        return self._table.get("count") or 0

    def __iter__(self) -> Iterator[int]:
        return self.since(0)

    def since(self, skipped: int) -> Iterator[int]:
        return (self._table.get(str(number)) for number in range(skipped, len(self)))

    def append(self, position: int) -> None:
        count = len(self)
        self._table[str(count)] = position
        self._table["count"] = count + 1


class FirstSeen:
    """Where each name first appeared."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.position: Callable[[str], int | None] = table.get

    def __contains__(self, name: str) -> bool:
        return self._table.get(name) is not None

    def add(self, name: str, position: int) -> None:
        if self._table.get(name) is None:
            self._table[name] = position


def scoped(owner: str, name: str) -> str:
    """One table key from two names, which no other two names give."""
    return f"{len(owner)}:{owner}{name}"
