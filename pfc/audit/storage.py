"""Where an audit keeps a row for each of millions of entries: some 20 bytes in memory, and the rest on disk."""

import json
import secrets
import struct
import tempfile
from array import array
from collections.abc import Callable, Iterator
from functools import lru_cache
from hashlib import blake2s
from typing import Any, BinaryIO

from pfc.format.canonical import JsonObject
from pfc.limits import MIB

SPOOL_BYTES_IN_MEMORY = 4 * MIB
ROWS_IN_A_DICT = 2048

BUCKETS = 1 << 16
_TAG_BYTES = 12
# A count or position stands in its row. Any other value is spooled, and its row has -1 less its place there.
_VALUE = struct.Struct("<q")
_LENGTH = struct.Struct("<I")

# From a key to its bucket, and to the tag that stands for it there.
Locator = Callable[[str], tuple[int, bytes]]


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


class CompactTable:
    """A dict while it is small. After that, rows of a tag and a value in buckets that `find` searches."""

    def __init__(self, locate: Locator, values: Spool) -> None:
        self.rows: dict[str, Any] = {}
        self.buckets: list[bytearray] = []
        self._locate = locate
        self._values = values

    def get(self, key: str) -> Any:
        if not self.buckets:
            return self.rows.get(key)
        number, tag = self._locate(key)
        bucket = self.buckets[number]
        if (start := bucket.find(tag)) < 0:
            return None
        (value,) = _VALUE.unpack_from(bucket, start + _TAG_BYTES)
        if value >= 0:
            return value
        (length,) = _LENGTH.unpack(self._values.read(~value, _LENGTH.size))
        return json.loads(self._values.read(~value + _LENGTH.size, length))

    def __setitem__(self, key: str, value: Any) -> None:
        if not self.buckets:
            self.rows[key] = value
            if len(self.rows) > ROWS_IN_A_DICT:
                self._compact()
            return
        if type(value) is not int or not 0 <= value < 1 << 63:
            text, value = json.dumps(value).encode(), ~self._values.size
            self._values.append(_LENGTH.pack(len(text)) + text)
        number, tag = self._locate(key)
        bucket = self.buckets[number]
        if (start := bucket.find(tag)) < 0:
            bucket += tag + _VALUE.pack(value)
        else:
            _VALUE.pack_into(bucket, start + _TAG_BYTES, value)

    def _compact(self) -> None:
        rows, self.rows = self.rows, {}
        self.buckets = [bytearray() for _ in range(BUCKETS)]
        for key, value in rows.items():
            self[key] = value


class Storage:
    """Tables and spools by name, which can be saved and loaded together."""

    def __init__(self) -> None:
        # Secret, so that whoever wrote the ledger can neither make two keys one nor fill one bucket.
        self._salt = secrets.token_bytes(16)
        self._tables: dict[str, CompactTable] = {}
        self._spools: dict[str, Spool] = {}
        # An id is asked for several times, in several tables, within a few entries.
        self._locate = lru_cache(maxsize=256)(self._place_of)

    def table(self, name: str) -> CompactTable:
        if name not in self._tables:
            self._tables[name] = CompactTable(self._locate, self.spool("values"))
        return self._tables[name]

    def spool(self, name: str) -> Spool:
        return self._spools.setdefault(name, Spool())

    def close(self) -> None:
        for spool in self._spools.values():
            spool.close()

    def contents(self) -> JsonObject:
        """What `load` needs besides the bytes of `dump`."""
        return {
            "salt": self._salt.hex(),
            "tables": {name: None if table.buckets else table.rows for name, table in self._tables.items()},
            "spools": {name: spool.size for name, spool in self._spools.items()},
        }

    def dump(self) -> Iterator[bytes | bytearray]:
        for table in self._tables.values():
            if table.buckets:
                yield array("I", map(len, table.buckets)).tobytes()
                yield from table.buckets
        for spool in self._spools.values():
            yield from (spool.read(start, MIB) for start in range(0, spool.size, MIB))

    def load(self, contents: JsonObject, dumped: BinaryIO) -> None:
        """Fill this storage, which is still empty."""
        self._salt = bytes.fromhex(contents["salt"])
        self._locate.cache_clear()
        for name, rows in contents["tables"].items():
            if rows is not None:
                self.table(name).rows = rows
            else:
                lengths = array("I")
                lengths.fromfile(dumped, BUCKETS)
                self.table(name).buckets = [bytearray(dumped.read(length)) for length in lengths]
        for name, size in contents["spools"].items():
            for start in range(0, size, MIB):
                self.spool(name).append(dumped.read(min(MIB, size - start)))

    def _place_of(self, key: str) -> tuple[int, bytes]:
        digest = blake2s(self._salt + key.encode("utf-8", "surrogatepass")).digest()
        return (digest[-1] << 8 | digest[-2]) % BUCKETS, digest[:_TAG_BYTES]
