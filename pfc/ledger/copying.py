"""Copying a ledger between files and databases, line for line."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import orjson

from pfc import disk, inputs
from pfc.errors import InputError, LedgerError, LimitError
from pfc.format.acts import Genesis
from pfc.format.canonical import ZERO_HASH
from pfc.format.entries import read_line
from pfc.format.jsontext import trimmed
from pfc.ledger.file_store import FileStore, Line
from pfc.ledger.shared import open_database, remember_database, remembered_database
from pfc.ledger.urls import DatabaseUrl
from pfc.limits import MAX_LEDGER_LINE_BYTES

Place = Path | DatabaseUrl

_BATCH = 256


class Copied(NamedTuple):
    """The destination's entries, how many of them are new, and its last hash."""

    entries: int
    added: int
    head_hash: str


def copy_ledger(source: Place, destination: Place) -> Copied:
    """Add to `destination` what it lacks. It must be new, or hold the start of the same chain.

    Its last hash stands for all that it holds, so neither side is read from further back than that.
    """
    if next(checked_lines(source), None) is None:
        raise InputError(f"{source} is empty.")
    if isinstance(destination, DatabaseUrl):
        return _to_database(source, destination)
    if destination.exists():
        return _to_existing_file(source, destination)
    return _to_new_file(source, destination)


def share(path: Path, url: DatabaseUrl) -> int:
    """Make the file a local copy of the database, and return how many entries that needed sending.

    It is all done under the file's lock, so gateways can keep running and no entry is left behind.
    """
    with _locked(path) as store, closing(open_database(url)) as database:
        theirs, ours = database.last(), max(checked_lines(path), default=None) if path.exists() else None
        added = 0
        if theirs is None or (ours is not None and ours.position > theirs.position):
            added = copy_ledger(path, url).added
        elif ours is not None:
            _skip_to(ours, database.lines(ours.position), path)
        remember_database(store, url)
    return added


def unshare(path: Path) -> None:
    with _locked(path) as store:
        store.reopen_if_replaced()
        store.sync()
        remember_database(store, None)


def checked_lines(place: Place, start: int = 0) -> Iterator[Line]:
    """Each entry, if its hashes hold and it links to the one before. Rules and signatures are the audit's.

    It begins at position `start`, or before it.
    """
    position, texts = _texts_from(place, start)
    previous = None if position else ZERO_HASH
    try:
        for text, terminated in texts:
            entry = read_line(text)
            previous = previous or entry.prev_hash
            if not (terminated or entry.readable) and position:
                return  # A write that is under way, or that a crash cut short.
            if position == 0 and not isinstance(entry.fact, Genesis):
                raise InputError(f"{place} is not a pfc-ledger/1 ledger.")
            if entry.defects or (entry.sequence, entry.prev_hash) != (position, previous):
                raise _damaged(place, position, entry.defects[0][1] if entry.defects else "the chain breaks")
            yield Line(position, entry.hash, text)
            previous, position = entry.hash, position + 1
    except LimitError as error:
        raise _damaged(place, position, error) from error


def _damaged(place: Place, position: int, reason: object) -> LedgerError:
    return LedgerError(f"Nothing was copied, since {place} is damaged at entry {position}: {reason}.")


def _texts_from(place: Place, start: int) -> tuple[int, Iterator[tuple[bytes, bool]]]:
    """The position of the first, and each text with whether a newline ends it."""
    if isinstance(place, DatabaseUrl):
        return start, _database_texts(place, start)
    position, offset = _entry_before(place, start) if start else (0, 0)
    return position, _file_texts(place, offset)


def _entry_before(path: Path, position: int) -> tuple[int, int]:
    """The position and offset of the last entry before that one that the next one follows on from."""
    later = None
    with inputs.open_input(path) as file:
        for offset, line in inputs.lines_backwards(file):
            with suppress(ValueError, KeyError, TypeError):
                number = orjson.loads(line)["sequenceNumber"]
                if type(number) is int and 0 < number < position and later == number + 1:
                    return number, offset
                later = number
    return 0, 0


def _database_texts(url: DatabaseUrl, start: int) -> Iterator[tuple[bytes, bool]]:
    with closing(open_database(url)) as database:
        yield from ((line.text, True) for line in database.lines(start))


def _file_texts(place: Path, start: int) -> Iterator[tuple[bytes, bool]]:
    with inputs.open_input(place) as file:
        if start:
            file.seek(start)
        for offset, line in inputs.lines_of(file, MAX_LEDGER_LINE_BYTES):
            if offset == 0:
                inputs.refuse_wide_text(line, place)
            if not inputs.is_blank(line):
                yield trimmed(line), line.endswith(b"\n")


def _lines_after(last: Line | None, source: Place, holder: Place) -> Iterator[Line]:
    lines = checked_lines(source, last.position if last else 0)
    if last is not None:
        _skip_to(last, lines, holder)
    return lines


def _skip_to(last: Line, lines: Iterator[Line], holder: Place) -> None:
    same_place = next((line for line in lines if line.position == last.position), None)
    if same_place is None:
        raise LedgerError(f"Nothing was copied, since {holder} has more entries than the source.")
    if same_place.hash != last.hash:
        raise LedgerError(f"Nothing was copied, since {holder} holds another chain of entries.")


def _batches(lines: Iterator[Line]) -> Iterator[list[Line]]:
    while batch := list(islice(lines, _BATCH)):
        yield batch


def _copied(had: Line | None, has: Line | None) -> Copied:
    assert has is not None
    return Copied(has.position + 1, has.position - (had.position if had else -1), has.hash)


def _to_database(source: Place, url: DatabaseUrl) -> Copied:
    """One transaction, since a host that joined half a ledger would miss its revocations."""
    with closing(open_database(url)) as database:
        last = had = database.last()
        lines = _lines_after(had, source, url)
        database.begin_copy()
        for batch in _batches(lines):
            database.insert(batch)
            last = batch[-1]
        database.commit()
    return _copied(had, last)


def _to_new_file(source: Place, path: Path) -> Copied:
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".pfc-") as folder:
        draft = Path(folder, "draft")
        draft.touch()
        copied = _to_existing_file(source, draft)
        disk.move_into_place(draft, path, replace=False)
    return copied


def _to_existing_file(source: Place, path: Path) -> Copied:
    if remembered_database(path.resolve()) is not None:
        raise InputError(f"{path} is a local copy, which only its database may add to.")
    next(checked_lines(path), None)  # Before a lock file is put beside something that is no ledger.
    with _locked(path) as store:
        last = had = max(checked_lines(path, sys.maxsize), default=None)
        lines = _lines_after(had, source, path)
        store.reopen_if_replaced()
        _end_last_line(store)
        size = store.size()
        try:
            for batch in _batches(lines):
                store.append(b"".join(line.text + b"\n" for line in batch))
                last = batch[-1]
        except BaseException:
            os.truncate(path, size)
            raise
        store.sync()
    return _copied(had, last)


def _end_last_line(store: FileStore) -> None:
    with store.path.open("rb") as file:
        offset, unended = next(inputs.lines_backwards(file))
    if not unended:
        return
    if inputs.is_blank(unended) or read_line(unended).readable:
        store.append(b"\n")
    else:
        store.set_aside(offset, unended)


@contextmanager
def _locked(path: Path) -> Iterator[FileStore]:
    with closing(FileStore(path.resolve())) as store:
        store.lock()
        yield store
