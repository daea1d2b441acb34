"""Where an audit keeps a row for each of millions of entries: some 10 bytes in memory, and the rest on disk."""

import json
import struct
import tempfile
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, BinaryIO

import orjson

from pfc.format.canonical import JsonObject
from pfc.limits import MIB

SPOOL_BYTES_IN_MEMORY = 4 * MIB
ROWS_IN_A_DICT = 2048
BUCKETS = 1 << 15

_ROWS_IN_A_PAGE = 32
_PAGES_KEPT = 64
# Part of a key's hash, and where a page that has the key starts, in steps of `_PAGE_STEP` bytes.
_POINTER = struct.Struct("<II")
_TAG = struct.Struct("<I")
_LENGTH = struct.Struct("<I")
_PAGE_STEP = 64

Page = tuple[str, dict[str, Any]]


class Spool:
    """Bytes that are only ever added to. All but the latest are in a temporary file."""

    def __init__(self) -> None:
        self.size = 0
        self._file: BinaryIO | None = None
        self._on_disk = 0
        self._tail = bytearray()

    def append(self, data: bytes) -> None:
        self._tail += data
        self.size += len(data)
        if self.size - self._on_disk > SPOOL_BYTES_IN_MEMORY:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (see `close`)
            self._file.seek(self._on_disk)
            self._file.write(self._tail)
            self._on_disk = self.size
            self._tail.clear()

    def read(self, start: int, length: int) -> bytes:
        if self._file is None or start >= self._on_disk:
            start -= self._on_disk
            return bytes(self._tail[start : start + length])
        self._file.seek(start)
        data = self._file.read(length)
        return data + self._tail[: length - len(data)]

    def close(self) -> None:
        if self._file is not None:
            self._file.close()


class CompactTable(dict[str, Any]):
    """A dict of the latest rows. Older ones are in pages on disk, and only a pointer to each is in memory.

    A hash only finds the page, which has the whole key, so no two keys can be taken for one. Python's hash of text
    has a secret salt, so whoever wrote the ledger cannot fill one bucket.
    """

    # Which falls back on `__missing__`, and otherwise runs no Python code.
    get = dict.__getitem__  # type: ignore[assignment]

    def __init__(self, page_at: Callable[[int], Page]) -> None:
        self._page_at = page_at
        self._buckets: list[bytes] = []

    def __missing__(self, key: str) -> Any:
        """What is asked for once is often asked for again, so the answer is kept, even if it is None."""
        value = None
        if self._buckets:
            code = hash(key)
            bucket, tag = self._buckets[code % BUCKETS], _TAG.pack(code >> 24 & 0xFFFF_FFFF)
            start = -1
            while value is None and (start := bucket.find(tag, start + 1)) >= 0:
                if start % _POINTER.size == 0:
                    value = self._page_at(_POINTER.unpack_from(bucket, start)[1])[1].get(key)
        self[key] = value
        return value

    def point_to(self, place: int, rows: dict[str, Any]) -> None:
        """The newest pointer comes first, and so hides any earlier row with that key."""
        buckets = self._buckets = self._buckets or [b""] * BUCKETS
        for code in map(hash, rows):
            number = code % BUCKETS
            buckets[number] = _POINTER.pack(code >> 24 & 0xFFFF_FFFF, place) + buckets[number]


class Storage:
    """Tables and spools by name, which can be saved and loaded together."""

    def __init__(self) -> None:
        self._tables: dict[str, CompactTable] = {}
        self._spools: dict[str, Spool] = {}
        self._pages = self.spool("pages")
        self._page_at = lru_cache(_PAGES_KEPT)(lambda place: self._read_page(place)[0])

    def table(self, name: str) -> CompactTable:
        if name not in self._tables:
            self._tables[name] = CompactTable(self._page_at)
        return self._tables[name]

    def spool(self, name: str) -> Spool:
        return self._spools.setdefault(name, Spool())

    def compact(self) -> None:
        """Move the rows of each table that has grown large to disk. Call it after every few hundred entries."""
        for name, table in self._tables.items():
            if len(table) > ROWS_IN_A_DICT:
                waiting = iter([row for row in table.items() if row[1] is not None])
                while rows := dict(islice(waiting, _ROWS_IN_A_PAGE)):
                    table.point_to(self._pages.size // _PAGE_STEP, rows)
                    text = _encoded((name, rows))
                    text += b" " * (-(_LENGTH.size + len(text)) % _PAGE_STEP)
                    self._pages.append(_LENGTH.pack(len(text)) + text)
                table.clear()

    def close(self) -> None:
        for spool in self._spools.values():
            spool.close()

    def contents(self) -> JsonObject:
        """What `load` needs besides the bytes of `dump`."""
        return {
            "tables": {name: table.copy() for name, table in self._tables.items()},
            "spools": {name: spool.size for name, spool in self._spools.items()},
        }

    def dump(self) -> Iterator[bytes]:
        for spool in self._spools.values():
            yield from (spool.read(start, MIB) for start in range(0, spool.size, MIB))

    def load(self, contents: JsonObject, dumped: BinaryIO) -> None:
        """Fill this storage, which is still empty. Another process had other hashes, so pointers are made anew."""
        for name, rows in contents["tables"].items():
            self.table(name).update(rows)
        for name, size in contents["spools"].items():
            for start in range(0, size, MIB):
                self.spool(name).append(dumped.read(min(MIB, size - start)))
        place = 0
        while place * _PAGE_STEP < self._pages.size:
            (name, rows), following = self._read_page(place)
            self.table(name).point_to(place, rows)
            place = following

    def _read_page(self, place: int) -> tuple[Page, int]:
        """With the place of the next."""
        start = place * _PAGE_STEP + _LENGTH.size
        (length,) = _LENGTH.unpack(self._pages.read(start - _LENGTH.size, _LENGTH.size))
        return json.loads(self._pages.read(start, length)), (start + length) // _PAGE_STEP


def _encoded(page: Page) -> bytes:
    try:
        return orjson.dumps(page)
    except orjson.JSONEncodeError:  # A lone surrogate, or an integer of more than 64 bits.
        return json.dumps(page).encode()
