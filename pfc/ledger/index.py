"""A cache of the ledger's state, so that opening a long ledger is quick and memory stays flat.

The SQLite file is the state after some synced entry. Later changes wait in memory until the next flush.
It may be deleted at any time, and the audit never reads it. All use is under the ledger's lock.
"""

import sqlite3
import zlib
from collections.abc import Callable, Iterable
from hashlib import blake2b
from pathlib import Path
from typing import Any

import orjson

from pfc.core.facts import Entry
from pfc.core.read_entries import read_line
from pfc.core.state import Tip
from pfc.errors import InputError, LedgerError
from pfc.ledger.files import fingerprint
from pfc.ledger.recent import RecentEntries
from pfc.tlog.merkle import RootBuilder, leaf_hash, node_hash

# Raise this whenever a table's meaning changes. An index of another version is rebuilt.
INDEX_VERSION = 1
# Lower Merkle nodes are cheaper to recompute than to store.
_LOWEST_STORED_LEVEL = 4
_READS_KEPT = 8192


class IndexDamagedError(LedgerError):
    def __init__(self, cause: object) -> None:
        super().__init__(
            f"The ledger's index does not match the ledger ({cause}). It is rebuilt on the next use."
        )


class _Table:
    def __init__(self, name: str, fetch: Callable[[bytes], Any]) -> None:
        self._prefix = f"{name}\0"
        self._fetch = fetch
        self.known: dict[str, Any] = {}
        self.unsaved: set[str] = set()

    def row_key(self, key: str) -> bytes:
        return blake2b((self._prefix + key).encode(errors="surrogatepass"), digest_size=16).digest()

    def get(self, key: str) -> Any:
        if key not in self.known:
            if len(self.known) > len(self.unsaved) + _READS_KEPT:
                self.known = {name: self.known[name] for name in self.unsaved}
            self.known[key] = self._fetch(self.row_key(key))
        return self.known[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.known[key] = value
        self.unsaved.add(key)


class Index:
    def __init__(self, path: Path, line_at: Callable[[int], bytes]) -> None:
        self._path = path
        self._line_at = line_at
        self._tables: dict[str, _Table] = {}
        self._recent = RecentEntries(self._reread)
        self.load = self._recent.load
        self._unsaved_entries: list[tuple[int, str]] = []
        self._database = self._connect()
        self._tree, self._meta = self.table("tree"), self.table("meta")
        try:
            self.saved_tip = Tip(*self._meta.get("tip") or ())
        except IndexDamagedError:
            self.close()
            raise
        self._fingerprint = fingerprint(path)

    @staticmethod
    def discard(path: Path) -> None:
        for leftover in (path, path.with_name(path.name + "-journal")):
            leftover.unlink(missing_ok=True)

    def changed(self) -> bool:
        """Whether someone else has flushed, replaced or deleted the file, which our unsaved part builds on."""
        return fingerprint(self._path) != self._fingerprint

    def table(self, name: str) -> _Table:
        return self._tables.setdefault(name, _Table(name, self._fetch))

    @property
    def unsaved(self) -> int:
        return len(self._unsaved_entries)

    def add(self, entry: Entry, offset: int) -> None:
        self._unsaved_entries.append((offset, entry.hash))
        self._recent.keep(entry.sequence, entry)

    def locate(self, position: int) -> tuple[int, str]:
        """The offset and hash of an entry."""
        if position >= self.saved_tip.size:
            return self._unsaved_entries[position - self.saved_tip.size]
        found = self._fetch(_entry_key(position))
        if found is None:
            raise IndexDamagedError(f"entry {position} is missing")
        return found[0], found[1]

    def hash_at(self, position: int) -> str:
        return self.locate(position)[1]

    def line(self, position: int) -> tuple[bytes, Entry]:
        """An entry's line as the file holds it now, and its facts, checked against the hash that it had."""
        offset, entry_hash = self.locate(position)
        line = self._line_at(offset)
        try:
            entry = read_line(line)
        except InputError as error:
            raise IndexDamagedError(error) from error
        if entry.defects or (entry.sequence, entry.hash) != (position, entry_hash):
            raise IndexDamagedError(f"entry {position} has changed or moved")
        return line, entry

    def subtree(self, level: int, number: int) -> bytes:
        if level == 0:
            return leaf_hash(bytes.fromhex(self.hash_at(number)))
        if level >= _LOWEST_STORED_LEVEL and (stored := self._tree.get(f"{level}/{number}")):
            return bytes.fromhex(stored)
        return node_hash(self.subtree(level - 1, 2 * number), self.subtree(level - 1, 2 * number + 1))

    def flush(self, tip: Tip) -> None:
        """Save the state at `tip`, whose entry the caller has synced."""
        self._grow_tree()
        self._meta["tip"] = list(tip)
        first = self.saved_tip.size
        rows = [(_entry_key(first + step), place) for step, place in enumerate(self._unsaved_entries)]
        for table in self._tables.values():
            rows += [(table.row_key(key), table.known[key]) for key in table.unsaved]
        self._write(rows)
        for table in self._tables.values():
            table.known.clear()
            table.unsaved.clear()
        self._unsaved_entries.clear()
        self.saved_tip = tip
        self._fingerprint = fingerprint(self._path)

    def close(self) -> None:
        self._database.close()

    def _connect(self) -> sqlite3.Connection:
        try:
            database = sqlite3.connect(self._path, check_same_thread=False)
        except sqlite3.Error as error:
            raise IndexDamagedError(error) from error
        try:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version == 0:
                database.executescript(
                    "PRAGMA page_size = 1024; BEGIN;"
                    "CREATE TABLE state (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;"
                    f"PRAGMA user_version = {INDEX_VERSION}; COMMIT;"
                )
            elif version != INDEX_VERSION:
                raise sqlite3.DatabaseError(f"it has version {version}")
        except sqlite3.Error as error:
            database.close()
            raise IndexDamagedError(error) from error
        return database

    def _fetch(self, key: bytes) -> Any:
        try:
            row = self._database.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
        except sqlite3.Error as error:
            raise IndexDamagedError(error) from error
        if row is None:
            return None
        if not isinstance(row[0], bytes) or row[0] != _checked(key, row[0][4:]):
            raise IndexDamagedError("a row fails its checksum")
        return orjson.loads(row[0][4:])

    def _write(self, rows: Iterable[tuple[bytes, Any]]) -> None:
        encoded = sorted((key, _checked(key, orjson.dumps(value))) for key, value in rows)
        try:
            with self._database:
                self._database.executemany("INSERT OR REPLACE INTO state VALUES (?, ?)", encoded)
        except sqlite3.Error as error:
            raise IndexDamagedError(error) from error

    def _grow_tree(self) -> None:
        builder = RootBuilder.resume(self.saved_tip.size, self.subtree)
        for position, (_, entry_hash) in enumerate(self._unsaved_entries, self.saved_tip.size):
            completed = builder.append(leaf_hash(bytes.fromhex(entry_hash)))
            for level in range(_LOWEST_STORED_LEVEL, len(completed)):
                self._tree[f"{level}/{position >> level}"] = completed[level].hex()

    def _reread(self, position: int) -> Entry:
        return self.line(position)[1]


def _entry_key(position: int) -> bytes:
    # In order and side by side, so that a flush touches few pages for them.
    return position.to_bytes(12)


def _checked(key: bytes, value: bytes) -> bytes:
    """SQLite notices a broken structure, but not a flipped bit inside a value."""
    return zlib.crc32(key + value).to_bytes(4) + value
