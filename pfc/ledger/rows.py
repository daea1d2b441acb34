"""The index's SQLite file, laid out so that damage cannot read as "not there".

A lost row would be a forgotten revocation or nonce, and SQLite does not notice a flipped bit in a key. So named
values live in numbered buckets (linear hashing). Every bucket must exist and carries a checksum, which makes
a value's absence as well attested as its presence.
"""

import secrets
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Any

import orjson

from pfc.errors import LedgerError

# Raise this whenever a table's meaning changes. Each version has a file of its own.
INDEX_VERSION = 10

_HEADER, _FIRST_BUCKET, _FIRST_ITEM = 0, 1, 1 << 48
_VALUES_PER_BUCKET = 6
_BUCKETS_KEPT = 4096
_BULK_CACHE_KIB = 64 * 1024
# The file is sound, and the disk is not taking writes. Rebuilding would only make that worse.
_DISK_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


class IndexDamagedError(LedgerError):
    def __init__(self, cause: object) -> None:
        super().__init__(
            f"The ledger's index does not match the ledger ({cause}). It is rebuilt from the ledger."
        )


class IndexUnwritableError(LedgerError):
    pass


class Rows:
    """JSON values by name, and a list of JSON items. After an error from `save`, open it again.

    With no `path` they are kept in memory. `in_bulk` is for filling a file that nobody else writes to, and spends
    some tens of megabytes to read less of it.
    """

    def __init__(self, path: Path | None, *, in_bulk: bool = False) -> None:
        self._path = path
        # The ledger's lock already keeps others out, and SQLite's own would cost more than a look-up.
        uri = "file::memory:" if path is None else f"{path.as_uri()}?nolock=1"
        self._buckets: dict[int, dict[str, Any]] = {}
        # If this object has saved every value that the file has: a bit for each, by the start of its key.
        self._saved: bytearray | None = None
        with self._explained():
            self._database = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
            try:
                self._start()
                if in_bulk:
                    self._database.execute(f"PRAGMA cache_size = -{_BULK_CACHE_KIB}")
                    self._saved = None if self._value_count else bytearray(1 << 24)
            except BaseException:
                self._database.close()
                raise

    def key(self, name: str) -> str:
        """Salted, so that callers cannot choose names that crowd one bucket."""
        return blake2b(name.encode(errors="surrogatepass"), digest_size=16, salt=self._salt).hexdigest()

    def get(self, key: str) -> Any:
        if self._saved is not None:
            byte, bit = _mark(key)
            if not self._saved[byte] & bit:
                return None
        if len(self._buckets) > _BUCKETS_KEPT:
            self._buckets.clear()
        return self._bucket(self._address(key)).get(key)

    def item(self, number: int) -> Any:
        return self._read(_FIRST_ITEM + number)

    def save(self, values: Collection[tuple[str, Any]], items: Iterable[tuple[int, Any]]) -> None:
        touched: set[int] = set()
        # Room is made first, as if all were new, so that no split has to move them.
        while self._value_count + len(values) > self._bucket_count * _VALUES_PER_BUCKET:
            touched.update(self._split())
        for key, value in values:
            bucket = self._bucket(number := self._address(key))
            self._value_count += key not in bucket
            bucket[key] = value
            touched.add(number)
            if self._saved is not None:
                byte, bit = _mark(key)
                self._saved[byte] |= bit
        rows: list[tuple[int, Any]] = [(_HEADER, [self._salt.hex(), self._bucket_count, self._value_count])]
        rows += [(_FIRST_BUCKET + number, self._buckets[number]) for number in sorted(touched)]
        rows += [(_FIRST_ITEM + number, item) for number, item in items]
        with self._explained():
            self._commit(rows)

    def close(self) -> None:
        self._database.close()

    def _start(self) -> None:
        self._database.executescript("PRAGMA page_size = 1024; BEGIN")
        version = self._database.execute("PRAGMA user_version").fetchone()[0]
        if version == 0:
            self._database.execute("CREATE TABLE state (id INTEGER PRIMARY KEY, value BLOB NOT NULL)")
            self._database.execute(f"PRAGMA user_version = {INDEX_VERSION}")
            self._commit([(_HEADER, [secrets.token_hex(16), 1, 0]), (_FIRST_BUCKET, {})])
        elif version != INDEX_VERSION:
            raise IndexDamagedError(f"it has version {version}")
        salt, buckets, values = self._read(_HEADER)
        self._salt = bytes.fromhex(salt)
        self._bucket_count: int = buckets
        self._value_count: int = values

    def _address(self, key: str) -> int:
        mask = (1 << self._bucket_count.bit_length()) - 1
        number = int(key, 16) & mask
        return number if number < self._bucket_count else number & mask >> 1

    def _bucket(self, number: int) -> dict[str, Any]:
        bucket = self._buckets.get(number)
        if bucket is None:
            bucket = self._buckets[number] = self._read(_FIRST_BUCKET + number)
        return bucket

    def _split(self) -> tuple[int, int]:
        new = self._bucket_count
        bit = 1 << new.bit_length() - 1
        old = self._bucket(new - bit)
        self._buckets[new] = {key: old.pop(key) for key in list(old) if int(key, 16) & bit}
        self._bucket_count += 1
        return new - bit, new

    def _read(self, row_id: int) -> Any:
        try:
            row = self._database.execute("SELECT value FROM state WHERE id = ?", (row_id,)).fetchone()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise IndexDamagedError(error) from error
        if row is None or type(row[0]) is not bytes or row[0] != _checked(row_id, text := row[0][4:]):
            raise IndexDamagedError("a row is missing or fails its checksum")
        return orjson.loads(text)

    def _commit(self, rows: Iterable[tuple[int, Any]]) -> None:
        encoded = [(row_id, _checked(row_id, orjson.dumps(value))) for row_id, value in rows]
        self._database.executemany("INSERT OR REPLACE INTO state VALUES (?, ?)", encoded)
        self._database.execute("COMMIT")
        self._database.execute("BEGIN")  # Outside a transaction, each read would look at the file afresh.

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote a damaged schema.
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DISK_FAULTS:
                raise IndexUnwritableError(
                    f"Cannot write the index {self._path}: {error}. "
                    "Check that its folder is writable and its disk has room."
                ) from error
            raise IndexDamagedError(error) from error


def _mark(key: str) -> tuple[int, int]:
    return int(key[:6], 16), 1 << int(key[6], 16) % 8


def _checked(row_id: int, value: bytes) -> bytes:
    return zlib.crc32(row_id.to_bytes(8) + value).to_bytes(4) + value
