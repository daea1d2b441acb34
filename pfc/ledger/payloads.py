"""The private file of arguments and results. The ledger holds only their salted hashes.

It can be switched off or erased without harming the audit, so it is never synced and a failure to write it stops no
call. Only its owner can read it. A line is added, and the file is replaced, only under its lock.
"""

import errno
import logging
import mmap
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import orjson
from filelock import unlock_descriptor

from pfc import disk
from pfc.disk import open_descriptor, write_all
from pfc.errors import LimitError
from pfc.format.envelopes import PAYLOADS_FORMAT, Disclosed, disclose
from pfc.format.jsontext import parse
from pfc.inputs import is_blank, lines_backwards, lines_of
from pfc.ledger.file_store import wait_for_lock
from pfc.ledger.turns import LockPerProcess
from pfc.limits import LOCK_TIMEOUT_SECONDS, MAX_PAYLOAD_LINE_BYTES, MAX_REFUSED_PAYLOAD_BYTES

log = logging.getLogger("pfc")

_OFFSETS_KEPT = 1 << 16
_RECEIPT_ID = re.compile(rb'"receiptId"\s*:\s*"([^"]*)"')


class PayloadFile:
    """With `keep_all` off, it takes only what an approver has to see."""

    def __init__(self, path: str | os.PathLike[str], *, keep_all: bool = True) -> None:
        self.keep_all = keep_all
        self.path = Path(path)
        # Through any link, so that it is the file itself that gets replaced.
        self._real_path = Path(os.path.realpath(path))
        self._lock_path = self.beside("lock")
        self._mutex = LockPerProcess()
        self._own_end = 0
        # Where `find_each` last found each part, by receipt id and part. It may have moved since.
        self._offsets: dict[tuple[str, str], int] = {}

    def beside(self, ending: str) -> Path:
        return self._real_path.with_name(f"{self._real_path.name}.{ending}")

    def keep(self, receipt_id: str, part: Disclosed, *, refused: bool = False) -> None:
        """A failure is logged and no more: the evidence of authority is in the ledger.

        What was `refused` for good is kept only if it is small, so that a caller with no authority costs little.
        """
        document = {"receiptId": receipt_id, part.part: part.value, "format": PAYLOADS_FORMAT}
        line = orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)
        if refused and len(line) > MAX_REFUSED_PAYLOAD_BYTES:
            return
        if len(line) > MAX_PAYLOAD_LINE_BYTES:
            log.warning("The %s of %s is too large to keep", part.part, receipt_id)
            return
        try:
            with self._locked():
                self._append(line)
        except OSError as error:
            log.warning("Could not keep the %s of %s: %s", part.part, receipt_id, error.strerror)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._mutex.own():
            lock = open_descriptor(self._lock_path, os.O_RDONLY | os.O_CREAT)
            try:
                if not wait_for_lock(lock, LOCK_TIMEOUT_SECONDS):
                    raise TimeoutError(errno.ETIMEDOUT, f"Another process holds {self._lock_path}")
                try:
                    yield
                finally:
                    unlock_descriptor(lock)  # Closing would not release it if a child was forked meanwhile.
            finally:
                os.close(lock)

    def _append(self, line: bytes) -> None:
        # Opened each time, so that deleting the file erases it for good.
        file = open_descriptor(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            size = os.lseek(file, 0, os.SEEK_END)
            if size not in (0, self._own_end) and not _ends_a_line(file, size):
                line = b"\n" + line  # A line that a crash cut short must not swallow this one.
            write_all(file, line)
            self._own_end = size + len(line)
        finally:
            os.close(file)

    def lines(self) -> Iterator[bytes]:
        """Those that the file has now, so none that is still being written."""
        with suppress(FileNotFoundError), self._real_path.open("rb") as file:
            yield from _lines_until(file, self._size_of(file))

    def remove(self, goes: Callable[[bytes], bool]) -> int:
        """Replace the file, all at once, by one without those lines. Only one caller at a time may do this.

        Writers wait only while what they added meanwhile is copied. Returns how many lines went.
        """
        draft_path, removed = self.beside("draft"), 0
        draft_path.unlink(missing_ok=True)  # What a crash left may hold lines that have been erased since.
        if not any(map(goes, self.lines())):
            return 0

        def copy_until(end: int) -> None:
            nonlocal removed
            for line in _lines_until(file, end):
                if goes(line):
                    removed += 1
                else:
                    draft.write(line)
            draft.flush()
            disk.sync_descriptor(draft.fileno())

        try:
            with self._real_path.open("rb") as file, open(draft_path, "xb", opener=_for_its_owner) as draft:
                _copy_access(self._real_path, draft_path)
                copy_until(self._size_of(file))
                with self._locked():
                    copy_until((status := os.fstat(file.fileno())).st_size)
                    file.close()  # Windows replaces no open file.
                    draft.close()
                    if not os.path.samestat(status, self._real_path.stat()):
                        raise OSError(errno.ESTALE, "it was replaced meanwhile")
                    disk.move_into_place(draft_path, self._real_path, replace=True)
        finally:
            draft_path.unlink(missing_ok=True)
        return removed

    def _size_of(self, file: BinaryIO) -> int:
        with self._locked():
            return os.fstat(file.fileno()).st_size

    def find(self, receipt_id: str, part: str, expected_hash: str | None) -> Disclosed | None:
        """The kept part that has this hash (None: any). The search starts at the end, where recent calls are."""
        needle = orjson.dumps(receipt_id)
        with (
            suppress(OSError, ValueError),  # Erased, or empty.
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
        ):
            end = len(text)
            while (hit := text.rfind(needle, 0, end)) >= 0:
                end = text.rfind(b"\n", 0, hit) + 1
                text.seek(end)
                found = _part_of(text.readline(), part, receipt_id)
                if found is not None and expected_hash in (None, found.hash):
                    return found
        return None

    def find_each(self, receipt_ids: Collection[str], part: str) -> dict[str, Disclosed]:
        """The newest such part of each that has one, in one pass. Asked again, it looks only for what is new."""
        found: dict[str, Disclosed] = {}
        offsets: dict[tuple[str, str], int] = {}
        missing = set(receipt_ids)

        def take(offset: int, line: bytes) -> None:
            for receipt_id in ids_in_line(line):
                if receipt_id in missing and (kept := _part_of(line, part, receipt_id)):
                    found[receipt_id], offsets[receipt_id, part] = kept, offset
                    missing.remove(receipt_id)

        with suppress(OSError), self.path.open("rb") as file:
            for receipt_id in receipt_ids:
                if (offset := self._offsets.get((receipt_id, part))) is not None:
                    take(file.seek(offset), file.readline(MAX_PAYLOAD_LINE_BYTES))
            lines = lines_backwards(file)
            while missing and (line := next(lines, None)):
                take(*line)
        self._offsets = (self._offsets if len(self._offsets) < _OFFSETS_KEPT else {}) | offsets
        return found


def owner_of_line(line: bytes) -> str | None:
    """The id of the call that it is about, or None if it is damaged."""
    with suppress(ValueError, LimitError):
        match parse(line.rstrip()):
            case {"receiptId": str(receipt_id)}:
                return receipt_id
    return None


def ids_in_line(line: bytes) -> list[str]:
    """Whatever looks like a receipt's id, even in a damaged line."""
    return [named.decode(errors="replace") for named in _RECEIPT_ID.findall(line)]


def _lines_until(file: BinaryIO, end: int) -> Iterator[bytes]:
    """From the file's current place. Each ends in a newline, even one that a crash cut short."""
    lines = lines_of(file, MAX_PAYLOAD_LINE_BYTES)
    while file.tell() < end and (found := next(lines, None)):
        if not is_blank(found[1]):
            yield found[1] if found[1].endswith(b"\n") else found[1] + b"\n"


def _for_its_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _copy_access(original: Path, copy: Path) -> None:
    """Or a gateway could not write to what an administrator has replaced."""
    was, now = original.stat(), copy.stat()
    if (was.st_uid, was.st_gid) != (now.st_uid, now.st_gid):
        shutil.chown(copy, was.st_uid, was.st_gid)
    shutil.copymode(original, copy)


def _part_of(line: bytes, part: str, receipt_id: str) -> Disclosed | None:
    try:
        document = parse(line)
    except ValueError:
        return None
    if isinstance(document, dict) and document.get("receiptId") == receipt_id and part in document:
        return disclose(part, document[part])
    return None


def _ends_a_line(descriptor: int, size: int) -> bool:
    os.lseek(descriptor, size - 1, os.SEEK_SET)
    return os.read(descriptor, 1) == b"\n"
