"""The ledger's JSONL file.

Durability: `append` only writes. An entry is safe once `sync` has returned. After one failed sync the
kernel may have dropped any unsynced page, so the store refuses all further work.
"""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from filelock import lock_descriptor, unlock_descriptor

from pfc import disk, inputs
from pfc.errors import LedgerError, LimitError
from pfc.format.canonical import sha256_hex
from pfc.ledger.reserve import Reserve
from pfc.limits import LOCK_TIMEOUT_SECONDS, MAX_LEDGER_LINE_BYTES

_LOCK_POLL_SECONDS = 0.0005
_ANNOUNCEMENTS_COUNTED = 4096


def wait_for_lock(descriptor: int, seconds: float) -> bool:
    """Whether the lock on that file was taken in time."""
    deadline = time.monotonic() + seconds
    while not lock_descriptor(descriptor, blocking=False):
        if time.monotonic() > deadline:
            return False
        time.sleep(_LOCK_POLL_SECONDS)
    return True


class FileStore:
    """All but `sync` and reading need the lock. With `uses_reserve`, it can append to a full disk."""

    def __init__(self, path: Path, *, uses_reserve: bool = False) -> None:
        self.path = path
        self.reserve = Reserve(path)
        self._uses_reserve = uses_reserve
        # The lock has its own file, so that it holds even while the ledger is being replaced.
        self._lock_path = path.with_name(path.name + ".lock")
        self._lock: int | None = None
        self._announced: tuple[int, int, int] | None = None
        self._file: int | None = None
        self._known: tuple[int, int, int] | None = None
        self._sync_lock = threading.Lock()
        self._writes = 0
        self._synced_writes = 0
        self._sync_failure: str | None = None

    def lock(self) -> bool:
        """Returns whether anyone may have called `announce` since this store last held the lock."""
        self._refuse_if_unsure()
        while True:
            if self._lock is None:
                self._lock = disk.open_descriptor(self._lock_path, os.O_RDWR | os.O_CREAT)
            if not wait_for_lock(self._lock, LOCK_TIMEOUT_SECONDS):
                raise LedgerError(f"Another process has held {self._lock_path} for {LOCK_TIMEOUT_SECONDS} s.")
            if (status := os.fstat(self._lock)).st_nlink:
                heard, self._announced = self._announced, disk.fingerprint_of(status)
                return heard != self._announced
            os.close(self._lock)  # Someone deleted the lock file, and other writers now lock a new one.
            self._lock = self._announced = None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self.lock()
        try:
            yield
        finally:
            self.unlock()

    def announce(self) -> None:
        """Tell other writers that a file beside the ledger is about to change.

        File times are too coarse to rely on for that, so the lock file's size counts the announcements.
        """
        assert self._lock is not None
        os.ftruncate(self._lock, (os.fstat(self._lock).st_size + 1) % _ANNOUNCEMENTS_COUNTED)
        self._announced = disk.fingerprint_of(os.fstat(self._lock))

    def unlock(self) -> None:
        assert self._lock is not None
        unlock_descriptor(self._lock)

    def changed(self) -> bool:
        """Whether anyone else has touched the file since `settle`."""
        return self._known is None or disk.fingerprint(self.path) != self._known

    def unsettle(self) -> None:
        self._known = None

    def reopen_if_replaced(self) -> None:
        if self._file is None or not os.path.samestat(os.fstat(self._file), os.stat(self.path)):
            replacement = disk.open_descriptor(self.path, os.O_WRONLY | os.O_APPEND)
            with self._sync_lock:
                if self._file is not None:
                    os.close(self._file)
                self._file = replacement
        self._writes += 1  # What another writer appended may not be synced yet.

    def settle(self) -> None:
        """Note that the caller has read all that the file now holds."""
        assert self._file is not None
        self._known = disk.fingerprint_of(os.fstat(self._file))

    def lines_from(self, offset: int) -> Iterator[tuple[int, bytes]]:
        with self.path.open("rb") as file:
            file.seek(offset)
            yield from inputs.lines_of(file, MAX_LEDGER_LINE_BYTES)

    def has_more_lines(self, offset: int, count: int) -> bool:
        """Whether more than `count` follow the offset."""
        with contextlib.suppress(LimitError):  # Reading it reports that.
            return any(islice(self.lines_from(offset), count, None))
        return False

    def line_at(self, offset: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.readline(MAX_LEDGER_LINE_BYTES + 2)

    def size(self) -> int:
        assert self._file is not None
        return os.lseek(self._file, 0, os.SEEK_END)

    def append(self, data: bytes) -> int:
        """Write at the end, and return the offset. A failed write leaves nothing behind."""
        return self.reserve.drawn_on(lambda: self._append(data)) if self._uses_reserve else self._append(data)

    def _append(self, data: bytes) -> int:
        assert self._file is not None
        offset = self.size()
        try:
            disk.write_all(self._file, data)
        except BaseException:
            self.unsettle()
            with contextlib.suppress(OSError):  # If this fails too, the next writer sets the torn line aside.
                os.ftruncate(self._file, offset)
            raise
        self._writes += 1
        return offset

    def set_aside(self, offset: int, torn: bytes) -> Path:
        """Move an unfinished last line, which nobody was ever told had been written, to a file of its own."""
        assert self._file is not None
        aside = self.path.with_name(f"{self.path.name}.torn-{offset}-{sha256_hex(torn)[:8]}")
        disk.write_durably(aside, torn)
        os.ftruncate(self._file, offset)
        return aside

    def sync(self) -> None:
        """Threads that arrive during a sync share the next one."""
        wanted = self._writes
        with self._sync_lock:
            self._refuse_if_unsure()
            if self._synced_writes >= wanted:
                return
            if self._file is None:
                raise LedgerError(f"{self.path} was closed before it was synced.")
            covered = self._writes
            try:
                disk.sync_descriptor(self._file)
            except OSError as error:
                self._sync_failure = error.strerror or "unknown error"
                self._refuse_if_unsure()
            self._synced_writes = covered

    def close(self) -> None:
        with self._sync_lock:
            for descriptor in (self._file, self._lock):
                if descriptor is not None:
                    os.close(descriptor)
            self._file = self._lock = self._known = self._announced = None

    def _refuse_if_unsure(self) -> None:
        if self._sync_failure is not None:
            raise LedgerError(
                f"Syncing {self.path} failed ({self._sync_failure}), so its last entries may not be on disk. "
                "Check the disk, run `pfc verify`, and restart."
            )


class Line(NamedTuple):
    """An entry as it travels between stores. `text` has no line ending."""

    position: int
    hash: str
    text: bytes
