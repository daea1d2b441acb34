"""What makes a ledger file the local copy of a ledger in a database.

The database decides the order. The copy only ever gains what the database has committed, and is checked as any
ledger file is, so every host would notice a database that was rolled back or rewritten.
"""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from pfc import disk, inputs
from pfc.errors import InputError, RollbackError
from pfc.format.entries import Tip
from pfc.format.wire import refuse_newer
from pfc.ledger.file_store import FileStore, Line
from pfc.ledger.urls import DatabaseUrl, pointer_path

if TYPE_CHECKING:
    from pfc.ledger.postgres import PostgresStore

log = logging.getLogger("pfc")

POINTER_FORMAT = "pfc-shared/1"


def open_database(url: DatabaseUrl) -> "PostgresStore":
    from pfc.ledger.postgres import PostgresStore

    return PostgresStore(url)


def remembered_database(ledger_path: Path) -> DatabaseUrl | None:
    path = pointer_path(ledger_path)
    if disk.fingerprint(path) is None:
        return None
    document = inputs.read_json(path)
    refuse_newer(document, POINTER_FORMAT, path)
    match document:
        case {"format": stated, "url": str(url)} if stated == POINTER_FORMAT:
            return DatabaseUrl(url)
    raise InputError(f"{path} does not name a database.")


def remember_database(store: FileStore, url: DatabaseUrl | None) -> None:
    """Needs the store's lock. Running writers follow at their next transaction. No password is kept."""
    path = pointer_path(store.path)
    store.announce()
    if url is None:
        path.unlink(missing_ok=True)
        disk.sync_folder(path.parent)
    else:
        document = {"format": POINTER_FORMAT, "url": str(url)}
        disk.write_durably(path, orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE), owner_only=True)


class Shared:
    """One writer's link between its copy and the database. All use is under the copy's lock."""

    def __init__(self, url: DatabaseUrl, copy: FileStore) -> None:
        self.url = url
        self._copy = copy
        self._database = open_database(url)
        self.unlock, self.close = self._database.unlock, self._database.close
        # What this transaction has appended, by the offset that each line will have in the copy.
        self.staged: dict[int, Line] = {}
        self._end = 0

    def lock(self, tip: Tip) -> Iterator[bytes]:
        """Yield each line that follows `tip`. At the end, the database's lock is held."""
        last = (tip.size - 1, tip.hash) if tip.size else None
        is_last_batch = False
        while not is_last_batch:
            lines, is_last_batch = self._database.lock(last[0] if last else 0)
            if last is not None and (not lines or lines.pop(0)[:2] != last):
                raise RollbackError(
                    f"The ledger {self.url} lacks the entry {last[0]} that {self._copy.path} has: it was cut "
                    f"short or replaced, or is another ledger. If it is only behind, "
                    f"`pfc ledger copy {self._copy.path} URL` brings it up to date."
                )
            self._remember()
            for line in lines:
                yield line.text + b"\n"
                last = line[:2]

    def stage(self, line: Line) -> int:
        offset = self._end if self.staged else self._copy.size()
        self.staged[offset] = line
        self._end = offset + len(line.text) + 1
        return offset

    def commit(self) -> None:
        lines, self.staged = list(self.staged.values()), {}
        self._database.commit(lines)
        self._copy.append(b"".join(line.text + b"\n" for line in lines))
        self._copy.settle()

    def _remember(self) -> None:
        """Else a command run without the URL would add to the copy alone, and its revocation reach nobody."""
        if disk.fingerprint(pointer_path(self._copy.path)) is None:
            remember_database(self._copy, self.url)
            log.warning("From now on %s is a local copy of the ledger %s.", self._copy.path, self.url)
