"""The calls whose arguments and results the ledger records as erased."""

from collections.abc import Callable, Iterator

from pfc.format.acts import Erasure
from pfc.verify.tables import Entries, FirstSeen, Listing, Table


class Erasures(FirstSeen):
    """By the id of a call, the entry that records its erasure."""

    def __init__(self, table: Callable[[str], Table], entries: Entries) -> None:
        super().__init__(table("erased-calls"))
        self.records = Listing(table("erasures"))
        self._entries = entries

    def __iter__(self) -> Iterator[str]:
        for position in self.records:
            erasure = self._entries.load(position).fact
            assert isinstance(erasure, Erasure)
            yield from erasure.calls

    def note(self, erasure: Erasure, position: int) -> None:
        self.records.append(position)
        for call_id in erasure.calls:
            self.add(call_id, position)
