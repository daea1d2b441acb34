"""A cache of the ledger's state, so that opening a long ledger is quick and memory stays flat.

The SQLite file is the state after some synced entry. Later changes wait in memory until the next flush.
It may be deleted at any time, and the audit never reads it. The shared file is used only under the ledger's lock.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pfc.disk import fingerprint
from pfc.errors import InputError
from pfc.format.acts import Genesis
from pfc.format.entries import Entry, Tip, read_line
from pfc.ledger.recent import RecentEntries
from pfc.ledger.rows import INDEX_VERSION, Rows
from pfc.ledger.rows import IndexDamagedError as IndexDamagedError
from pfc.tlog.merkle import RootBuilder, leaf_hash, node_hash
from pfc.verify.state import LedgerState

# Lower Merkle nodes are cheaper to recompute than to store.
_LOWEST_STORED_LEVEL = 4
_READS_KEPT = 8192


class _Table:
    def __init__(self, name: str, rows: Rows) -> None:
        self._prefix = f"{name}\0"
        self._rows = rows
        # By name: the row's key, and its value.
        self._known: dict[str, tuple[str, Any]] = {}
        self._unsaved: set[str] = set()

    def get(self, name: str) -> Any:
        row = self._known.get(name)
        if row is None:
            if len(self._known) > len(self._unsaved) + _READS_KEPT:
                self._known = {kept: self._known[kept] for kept in self._unsaved}
            key = self._rows.key(self._prefix + name)
            row = self._known[name] = key, self._rows.get(key)
        return row[1]

    def __setitem__(self, name: str, value: Any) -> None:
        row = self._known.get(name)
        self._known[name] = row[0] if row else self._rows.key(self._prefix + name), value
        self._unsaved.add(name)

    def take_unsaved(self) -> list[tuple[str, Any]]:
        rows = [self._known[name] for name in self._unsaved]
        self._known.clear()
        self._unsaved.clear()
        return rows


def index_path(ledger_path: Path) -> Path:
    """Named by its version, so that two versions of pfc can share a home and each keep its own."""
    return ledger_path.with_name(f"{ledger_path.name}.index-v{INDEX_VERSION}")


class Index:
    """With no `path` it is one writer's own, in memory, and is filled by skimming. A draft has one writer too."""

    def __init__(self, path: Path | None, line_at: Callable[[int], bytes], *, is_draft: bool = False) -> None:
        self.is_skimmed = path is None
        self._path = path and str(path)
        self._line_at = line_at
        self._tables: dict[str, _Table] = {}
        self._recent = RecentEntries(self._reread)
        self.load = self._recent.load
        self._unsaved_entries: list[tuple[int, str]] = []
        self._rows = Rows(path, in_bulk=is_draft)
        self._tree, self._meta = self.table("tree"), self.table("meta")
        self.state = LedgerState(self, self.table)
        try:
            self.state.tip = self.saved_tip = Tip(*self._meta.get("tip") or ())
            if self.saved_tip.size and isinstance(genesis := self.load(0).fact, Genesis):
                self.state.settings.adopt(genesis)
        except BaseException:
            self.close()
            raise
        self._fingerprint = self._path and fingerprint(self._path)

    @staticmethod
    def discard(path: Path) -> None:
        for leftover in (path, path.with_name(path.name + "-journal")):
            leftover.unlink(missing_ok=True)

    def changed(self) -> bool:
        """Whether someone has overwritten, replaced or deleted the file, which our unsaved part builds on."""
        return self._path is not None and fingerprint(self._path) != self._fingerprint

    def table(self, name: str) -> _Table:
        return self._tables.setdefault(name, _Table(name, self._rows))

    @property
    def unsaved(self) -> int:
        return len(self._unsaved_entries)

    def add(self, entry: Entry, offset: int) -> None:
        self.add_unread(offset, entry.hash)
        self._recent.keep(entry.sequence, entry)

    def add_unread(self, offset: int, entry_hash: str) -> None:
        self._unsaved_entries.append((offset, entry_hash))

    def end(self) -> tuple[int, bool]:
        """The offset after the last entry that it knows, and whether a line ends there."""
        if not (size := self.state.tip.size):
            return 0, True
        line, _ = self.line(size - 1)
        return self.locate(size - 1)[0] + len(line), line.endswith(b"\n")

    def locate(self, position: int) -> tuple[int, str]:
        """The offset and hash of an entry."""
        if position >= self.saved_tip.size:
            return self._unsaved_entries[position - self.saved_tip.size]
        offset, entry_hash = self._rows.item(position)
        return offset, entry_hash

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

    def flush(self) -> None:
        """Save the state, whose last entry the caller has synced. After an error, open the index again."""
        tip = self.state.tip
        self._grow_tree()
        self._meta["tip"] = list(tip)
        values = [row for table in self._tables.values() for row in table.take_unsaved()]
        self._rows.save(values, enumerate(self._unsaved_entries, self.saved_tip.size))
        self._unsaved_entries.clear()
        self.saved_tip = tip
        self._fingerprint = self._path and fingerprint(self._path)

    def close(self) -> None:
        self._rows.close()

    def _grow_tree(self) -> None:
        builder = RootBuilder.resume(self.saved_tip.size, self.subtree)
        for position, (_, entry_hash) in enumerate(self._unsaved_entries, self.saved_tip.size):
            completed = builder.append(leaf_hash(bytes.fromhex(entry_hash)))
            for level in range(_LOWEST_STORED_LEVEL, len(completed)):
                self._tree[f"{level}/{position >> level}"] = completed[level].hex()

    def _reread(self, position: int) -> Entry:
        return self.line(position)[1]
