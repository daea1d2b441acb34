"""The entries that an audit has passed. Each is a hash and an offset, and is read again when needed."""

import struct
from collections.abc import Callable

from pfc.audit.sources import Source
from pfc.audit.storage import Spool
from pfc.errors import InputError
from pfc.format.entries import Entry
from pfc.ledger.recent import RecentEntries

# The entry's hash, its offset, and whether it had defects.
_ROW = struct.Struct("<32sQ?")


class History:
    def __init__(self, source: Source, read: Callable[[bytes], Entry], rows: Spool) -> None:
        self._source = source
        self._read = read
        self._rows = rows
        self._recent = RecentEntries(self._reread)
        self.load = self._recent.load

    def add(self, entry: Entry, offset: int) -> None:
        self._recent.keep(self._rows.size // _ROW.size, entry)
        self._rows.append(_ROW.pack(bytes.fromhex(entry.hash), offset, entry.defects))

    def hash_at(self, position: int) -> str:
        return self._rows.read(position * _ROW.size, 32).hex()

    def _reread(self, position: int) -> Entry:
        entry_hash, offset, had_defects = _ROW.unpack(self._rows.read(position * _ROW.size, _ROW.size))
        entry = self._read(self._source.line_at(offset))
        # A line only claims its hash. It is the lack of defects that says that it has it.
        if entry.hash != entry_hash.hex() or bool(entry.defects) != had_defects:
            raise InputError("the file changed while it was being verified")
        return entry
