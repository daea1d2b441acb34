"""How threads and forked children share a writer: threads write one after another, and share their syncs.

Python runs one thread at a time anyway. Taking turns spares them the hand-overs at each system call, which
would otherwise cost as much as their work. A sync counts only for turns that had ended before it began.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pfc.errors import LedgerError
from pfc.limits import LOCK_TIMEOUT_SECONDS

# The longest that a sync waits for the threads that were queueing before it.
_GATHER_SECONDS = 0.02


class Turns:
    def __init__(self, sync: Callable[[], None]) -> None:
        self._sync = sync
        self._turn, self._syncing = threading.Lock(), threading.Lock()
        self._taken = self._synced = 0

    @contextmanager
    def take(self, *, sync: bool) -> Iterator[None]:
        """With `sync`, all that the block wrote is on disk once it has ended without an error."""
        if not self._turn.acquire(timeout=LOCK_TIMEOUT_SECONDS):
            raise LedgerError(f"The ledger has been busy for {LOCK_TIMEOUT_SECONDS} s.")
        try:
            yield
            own = self._taken = self._taken + 1
        finally:
            self._turn.release()
        if sync:
            self._sync_through(own)

    def _sync_through(self, turn: int) -> None:
        with self._syncing:
            if self._synced >= turn:
                return
            if self._turn.acquire(timeout=_GATHER_SECONDS):  # To the back of the queue.
                self._turn.release()
            covered = self._taken
            self._sync()
            self._synced = covered


class LockPerProcess:
    """A child's copy of an ordinary lock stays held for ever if another thread held it at the fork."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}

    def own(self) -> threading.Lock:
        return self._locks.setdefault(os.getpid(), threading.Lock())
