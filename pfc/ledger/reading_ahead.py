"""Reading a long stretch of the ledger without its lock, so that other writers go on meanwhile.

`rebuild` brings the shared index near the ledger's end, in a draft that only one process works on. `skim` makes
an index in memory that knows the keys, grants and revocations and nothing of calls. That is all that a revocation
is judged by, so it need not wait for a rebuild. Both only read, and stop before any line that is not plainly
sound. What is wrong with it is found, and reported, under the lock.
"""

import logging
import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import orjson
from filelock import FileLock, Timeout

from pfc import disk
from pfc.errors import InputError, LedgerError
from pfc.format.acts import KeyRegistration
from pfc.format.entries import NO_KEYS, Entry, Tip, read_line
from pfc.format.times import parse_time
from pfc.format.usual_lines import read_usual
from pfc.inputs import is_blank
from pfc.ledger.file_store import FileStore
from pfc.ledger.index import Index, IndexDamagedError
from pfc.ledger.threaded_lines import with_entries
from pfc.limits import LOCK_TIMEOUT_SECONDS
from pfc.verify.replay import judge, record

log = logging.getLogger("pfc")

SAVE_EVERY = 16 * 1024
_CALLS = ("BoundaryReceipt", "ExecutionResultReceipt")
_ACTS_ON_CALLS = ("APPROVAL", "DENIAL", "ERASURE")


def read_quickly(line: bytes) -> Entry:
    """As `read_line`."""
    return read_usual(line.rstrip(), NO_KEYS) or read_line(line)


def rebuild(ledger_path: Path, index_path: Path) -> bool:
    """Or wait for the process that is doing so. Returns False if it stopped before the ledger's end.

    Call it without the ledger's lock. A draft that was cut short is taken up where it was last saved.
    """
    draft = index_path.with_name(index_path.name + "-draft")
    turn = FileLock(f"{draft}.lock")
    try:
        taken = turn.acquire(blocking=False)
    except Timeout:
        _wait_while_it_grows(draft, turn)
        return True
    with taken, closing(FileStore(ledger_path)) as store:
        with store.locked():
            if not draft.exists() and index_path.exists():
                _move(store, index_path, draft)
        try:
            reached_the_end = _advance_draft(store, draft)
        except IndexDamagedError as error:
            log.warning("%s", error)
            Index.discard(draft)
            reached_the_end = _advance_draft(store, draft)
        with store.locked():
            _move(store, draft, index_path)
    return reached_the_end


def skim(store: FileStore) -> Index:
    index = Index(None, store.line_at)
    _advance(store, index, index.flush)
    return index


def passed_over(index: Index, offset: int, line: bytes) -> bool:
    """Where the index is skimmed and the line is the next entry and about a call, note only its place and hash."""
    if not index.is_skimmed:
        return False
    tip = index.state.tip
    with suppress(ValueError, KeyError, TypeError):
        entry = orjson.loads(line)
        if (
            (entry["kind"] in _ACTS_ON_CALLS or entry["payload"]["artifactType"] in _CALLS)
            and (entry["sequenceNumber"], entry["prevHash"]) == (tip.size, tip.hash)
            and len(bytes.fromhex(entry_hash := entry["entryHash"])) == len(tip.hash) // 2
        ):
            index.state.tip = Tip(tip.size + 1, tip.size, entry_hash, parse_time(entry["recordedAt"]))
            index.add_unread(offset, entry_hash)
            return True
    return False


def _advance_draft(store: FileStore, draft: Path) -> bool:
    def save() -> None:
        store.reopen_if_replaced()
        store.sync()  # The index must never know an entry that a crash could lose.
        index.flush()
        log.warning("Checked and indexed %s entries of %s so far.", f"{index.state.tip.size:,}", store.path)

    with closing(Index(draft, store.line_at, is_draft=True)) as index:
        return _advance(store, index, save)


def _advance(store: FileStore, index: Index, save: Callable[[], None]) -> bool:
    reached_the_end = False
    with suppress(InputError):  # A line that is too long, or from a newer pfc.
        lines = store.lines_from(index.end()[0])
        keys = {key.id: key.public for key in index.state.keys}
        read = ((*line, None) for line in lines) if index.is_skimmed else with_entries(lines, keys)
        for offset, line, entry in read:
            if not (line.endswith(b"\n") and _replayed(index, offset, line, entry, keys)):
                break
            if index.unsaved >= SAVE_EVERY:
                save()
        else:
            reached_the_end = True
    if index.unsaved:
        save()
    return reached_the_end


def _replayed(index: Index, offset: int, line: bytes, entry: Entry | None, keys: dict[str, bytes]) -> bool:
    """`entry` is the line's, if it has been read. `keys` gains any key that it registers."""
    if entry is None:
        if is_blank(line) or passed_over(index, offset, line):
            return True
        entry = read_quickly(line)
    judgement = judge(index.state, entry, check_proof=None)
    if judgement.ledger_failures or entry.fact is None:
        return False
    index.add(entry, offset)
    record(index.state, entry, judgement)
    if isinstance(entry.fact, KeyRegistration):
        keys[entry.fact.key.id] = entry.fact.key.public
    return True


def _wait_while_it_grows(draft: Path, turn: FileLock) -> None:
    while True:
        before = disk.fingerprint(draft)
        with suppress(Timeout), turn.acquire(timeout=LOCK_TIMEOUT_SECONDS):
            return
        if disk.fingerprint(draft) == before:
            raise LedgerError(
                f"Another process is rebuilding the index, and has not added to {draft} for {LOCK_TIMEOUT_SECONDS} s."
            )


def _move(store: FileStore, source: Path, destination: Path) -> None:
    """Under the ledger's lock."""
    store.announce()
    with suppress(IndexDamagedError):  # Opening it undoes any save that a crash cut short.
        Index(source, store.line_at).close()
    Index.discard(destination)
    os.replace(source, destination)
