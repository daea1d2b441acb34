"""A ledger that any number of threads and processes share.

A transaction locks the ledger, replays what others have appended, and only then lets its caller judge and append.
So each entry is judged against the whole history before it. The sync comes after the lock is released, and before
the caller goes on. The catching up is in `replica.py`.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from pfc.errors import LedgerError
from pfc.format.acts import Settings
from pfc.format.entries import Tip
from pfc.ledger.batches import Batches, Job, JobWithFuture
from pfc.ledger.file_store import FileStore
from pfc.ledger.index import IndexDamagedError
from pfc.ledger.replica import Guard, Replica
from pfc.ledger.transaction import Clock, Transaction
from pfc.ledger.turns import LockPerProcess, Turns
from pfc.ledger.urls import DatabaseUrl
from pfc.limits import LOCK_TIMEOUT_SECONDS
from pfc.location import refuse_url

T = TypeVar("T")


class Ledger:
    """An existing ledger file. `clock` gives nanoseconds since 1970.

    With `database`, and from then on without it, the file is the local copy of a ledger that hosts share there.
    With `sync=False` a crash of the machine can lose acknowledged entries: it is for benchmarks and tests.
    With `revoking` it takes only revocations and new keys, which wait for no rebuild and may use the disk's reserve.
    """

    _holder: int | None  # The thread that is within a transaction.

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        clock: Clock = time.time_ns,
        sync: bool = True,
        guards: Sequence[Guard] = (),
        database: DatabaseUrl | None = None,
        revoking: bool = False,
    ) -> None:
        refuse_url(path)
        self.path = Path(path).resolve()
        self.clock = clock
        # Called under the lock when there is more that the ledger records as erased. It must return at once.
        self.on_erasure: Callable[[], None] | None = None
        self._told_of_erasure: int | None = None
        self._new_replica = partial(
            Replica,
            clock=lambda: self.clock(),
            guards=guards,
            database=database,
            sync=sync,
            revoking=revoking,
        )
        self._revoking = revoking
        self._closed = False
        self._attaching = LockPerProcess()
        self._attach(Tip(), Settings())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def seen(self) -> Tip:
        """The furthest that this writer has seen. The ledger must go on to contain it."""
        return self._replica.seen

    @property
    def settings(self) -> Settings:
        return self._replica.settings

    @property
    def database(self) -> DatabaseUrl | None:
        """Where the last transaction found the ledger, if not in the file alone."""
        return self._replica.shared.url if self._replica.shared else None

    @property
    def is_caught_up(self) -> bool:
        """False once a fault has cost the open transaction its state."""
        return self._replica.is_caught_up

    @contextmanager
    def transaction(self, *, sync: bool = True) -> Iterator[Transaction]:
        """Lock, catch up, and on leaving make durable whatever was appended, unless the caller will `sync`.

        Within another transaction of the same thread it is a part of that one, and is durable only with it.
        """
        self._attach_if_forked()
        if self._holder == threading.get_ident():
            yield from self._within_own_transaction()
            return
        if not self._mutex.acquire(timeout=LOCK_TIMEOUT_SECONDS):
            raise LedgerError(f"The ledger {self.path} has been busy for {LOCK_TIMEOUT_SECONDS} s.")
        try:
            if self._closed:
                raise LedgerError(f"The ledger {self.path} is closed.")
            replica, announced = self._replica, self._store.lock()
            try:
                view = replica.caught_up(announced)
                before = replica.seen
                try:
                    self._holder = threading.get_ident()
                    yield view
                finally:
                    self._holder = None
                    replica.commit(before)
                needs_sync = sync and replica.seen != before
                self._tell_of_erasure(view)
            except IndexDamagedError:
                replica.forget(discard=True)
                raise
            finally:
                replica.unlock()
        except OSError as error:
            raise self._unusable(error) from error
        finally:
            self._mutex.release()
        if needs_sync:
            self.sync_writes()

    def submit(self, work: Callable[[], T], *, is_urgent: bool = True) -> JobWithFuture[T]:
        """Have `work` run in the background, within a transaction that it shares with other such work.

        Unless it `is_urgent`, its sync may wait a moment for another to share.
        """
        self.enqueue(job := JobWithFuture(work, is_urgent=is_urgent))
        return job

    def enqueue(self, job: Job[T]) -> None:
        """As `submit`, for a job that does its own reporting."""
        self._attach_if_forked()
        self._batches.add(job)

    def in_turn(self, work: Callable[[], T], *, sync: bool = True) -> T:
        """Run work whose transactions leave the sync to this call. Threads that do so share syncs and commits."""
        self._attach_if_forked()
        if self._holder == threading.get_ident():
            return work()
        if self._replica.shared is not None and not self._batches.is_own_thread:
            return self.submit(work).durable.result()
        with self.turn(sync=sync):
            return work()

    def turn(self, *, sync: bool = True) -> AbstractContextManager[None]:
        """As `in_turn`, for a block. Threads that use it share syncs, but not a database's commits."""
        self._attach_if_forked()
        return self._turns.take(sync=sync)

    def with_room(self, write: Callable[[], T]) -> T:
        """Write a file that a revocation needs. If the ledger was opened for that, it may use the disk's reserve."""
        if not self._revoking:
            return write()
        with self.transaction():
            return self._store.reserve.drawn_on(write)

    def sync(self) -> None:
        """Make every entry seen so far durable, those of other writers included."""
        self._replica.sync()

    def sync_writes(self) -> None:
        """As `sync`, unless the entries are in a database, whose commit has made them durable."""
        if self._replica.shared is None:
            self.sync()

    def close(self) -> None:
        self._attach_if_forked()
        with self._mutex:
            self._closed = True
            self._replica.close()

    def _within_own_transaction(self) -> Iterator[Transaction]:
        if not self.is_caught_up:
            raise IndexDamagedError("it failed during this transaction")
        try:
            yield self._replica.view
        except IndexDamagedError:
            self._replica.forget(discard=True)
            raise
        except OSError as error:
            raise self._unusable(error) from error

    def _tell_of_erasure(self, view: Transaction) -> None:
        if self.on_erasure is not None and self.is_caught_up:
            with suppress(IndexDamagedError):  # What was written stands, and the next transaction tells.
                if (latest := view.state.erasures.latest) not in (None, self._told_of_erasure):
                    self._told_of_erasure = latest
                    self.on_erasure()

    def _unusable(self, error: OSError) -> LedgerError:
        return LedgerError(f"Cannot use the ledger {self.path}: {error.strerror or error}.")

    def _attach_if_forked(self) -> None:
        """A child would otherwise share its parent's lock."""
        if self._process != os.getpid():
            with self._attaching.own():
                if self._process != os.getpid():
                    self._attach(self.seen, self.settings)

    def _attach(self, seen: Tip, settings: Settings) -> None:
        self._mutex = threading.Lock()
        self._holder = None
        self._turns = Turns(self.sync_writes)
        self._batches = Batches(self)
        self._store = FileStore(self.path, uses_reserve=self._revoking)
        replica = self._new_replica(self._store)
        replica.seen, replica.settings = seen, settings
        self._replica = replica
        self._process = os.getpid()  # Last, since other threads go ahead once they see it.
