"""A bounded cache of entries, so that memory stays flat however long the ledger is.

It stands apart from the index because the audit uses it too, and the audit never loads the index.
"""

from collections.abc import Callable

from pfc.format.entries import Entry

_GENERATION = 2048


class RecentEntries:
    """Keeps the entries used lately, in two generations, and asks `reread` for any other."""

    def __init__(self, reread: Callable[[int], Entry]) -> None:
        self._reread = reread
        self._young: dict[int, Entry] = {}
        self._old: dict[int, Entry] = {}

    def load(self, position: int) -> Entry:
        entry = self._young.get(position)
        if entry is None:
            entry = self._old.get(position) or self._reread(position)
            self.keep(position, entry)
        return entry

    def keep(self, position: int, entry: Entry) -> None:
        if len(self._young) >= _GENERATION:
            self._old, self._young = self._young, {}
        self._young[position] = entry
