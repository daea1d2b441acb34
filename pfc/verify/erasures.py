"""The calls whose arguments and results the ledger records as erased."""

from collections.abc import Callable, Iterator

from pfc.format.acts import Erasure
from pfc.verify.tables import Entries, FirstSeen, Listing, Table


class Erasures(FirstSeen):
    """By the id of a call, the entry that records its erasure."""

    def __init__(self, table: Callable[[str], Table], entries: Entries) -> None:
        super().__init__(table("erased-calls"))
        self._records = Listing(table("erasures"))
        self._marks = table("erasure-marks")
        self._entries = entries

    def __iter__(self) -> Iterator[str]:
        for position in self._records:
            erasure = self._entries.load(position).fact
            assert isinstance(erasure, Erasure)
            yield from erasure.calls

    @property
    def latest(self) -> int | None:
        """The last entry that calls for something to be removed: an erasure, or the result of an erased call."""
        position: int | None = self._marks.get("latest")
        return position

    def covers(self, call_id: str) -> bool:
        """As `in`, but most ledgers have no erasure, and then nothing is looked up."""
        return self.latest is not None and call_id in self

    def note_result(self, call_id: str, position: int) -> None:
        if self.covers(call_id):
            self._marks["latest"] = position

    def note(self, erasure: Erasure, position: int) -> None:
        self._records.append(position)
        self._marks["latest"] = position
        for call_id in erasure.calls:
            self.add(call_id, position)
