"""The entries that an audit has passed: 40 bytes each in memory, and the rest read again when needed."""

from array import array
from collections.abc import Callable
from typing import BinaryIO

from pfc.core.facts import Entry
from pfc.errors import InputError
from pfc.ledger.recent import RecentEntries
from pfc.limits import MAX_LEDGER_LINE_BYTES

_HASH_BYTES = 32


def line_at(file: BinaryIO, offset: int, limit: int) -> bytes:
    """Read one line without disturbing whoever is streaming the file."""
    place = file.tell()
    file.seek(offset)
    line = file.readline(limit + 3)
    file.seek(place)
    return line.strip()


class History:
    def __init__(self, file: BinaryIO, read: Callable[[bytes], Entry]) -> None:
        self._file = file
        self._read = read
        self.offsets = array("Q")
        self.hashes = bytearray()
        self._recent = RecentEntries(self._reread)
        self.load = self._recent.load

    def add(self, entry: Entry, offset: int) -> None:
        self._recent.keep(len(self.offsets), entry)
        self.offsets.append(offset)
        self.hashes += bytes.fromhex(entry.hash)

    def hash_at(self, position: int) -> str:
        return self.hashes[position * _HASH_BYTES : (position + 1) * _HASH_BYTES].hex()

    def _reread(self, position: int) -> Entry:
        entry = self._read(line_at(self._file, self.offsets[position], MAX_LEDGER_LINE_BYTES))
        if entry.hash != self.hash_at(position):
            raise InputError("the file changed while it was being verified")
        return entry
