"""Work on a ledger that nobody has to stand and wait for, done in batches by one background thread.

All the jobs of a batch share one hold of the lock, one commit and one sync. They run in the order in which they
came, and each sees what those before it wrote. Each is told twice how it has fared, even if it has failed.
After an error from the commit or the sync, what the job appended may or may not be in the ledger.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from queue import Empty, SimpleQueue
from typing import Any, Generic, Protocol, TypeVar

from pfc.errors import RollbackError
from pfc.format.entries import Tip

log = logging.getLogger("pfc")

T = TypeVar("T")

# A batch takes no further job after this long, so that other writers, such as `pfc revoke`, get the lock.
_BATCH_SECONDS = 0.05
# How long work that nobody is waiting on may stay unsynced, in the hope of sharing the next sync.
_LINGER_SECONDS = 0.05
_IDLE_SECONDS = 5


class Writer(Protocol):
    @property
    def seen(self) -> Tip: ...

    @property
    def is_caught_up(self) -> bool: ...

    def transaction(self, *, sync: bool) -> AbstractContextManager[object]: ...

    def sync_writes(self) -> None: ...


class Job(Generic[T]):
    """Whoever needs to hear of it overrides `on_written` or `on_durable`, which run on the ledger's thread."""

    def __init__(self, work: Callable[[], T], *, is_urgent: bool) -> None:
        self._work, self.is_urgent = work, is_urgent
        self._value: T
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            self._value = self._work()
        except BaseException as error:
            self.error = error

    def result(self) -> T:
        if self.error:
            raise self.error
        return self._value

    def on_written(self) -> None:
        """Other writers can see its entries, unless it has an `error`."""

    def on_durable(self) -> None:
        """A crash cannot lose its entries, unless it has an `error`."""


class JobWithFuture(Job[T]):
    def __init__(self, work: Callable[[], T], *, is_urgent: bool) -> None:
        super().__init__(work, is_urgent=is_urgent)
        self.durable: Future[T] = uncancellable()

    def on_durable(self) -> None:
        if self.error:
            self.durable.set_exception(self.error)
        else:
            self.durable.set_result(self._value)


def uncancellable() -> "Future[Any]":
    """A waiter that gives up must not take the work, or other waiters, with it."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future


class Batches:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._jobs: SimpleQueue[Job[Any]] = SimpleQueue()
        self._unsynced: list[Job[Any]] = []
        self._sync_due = 0.0
        self._thread: threading.Thread | None = None
        self._thread_lock = threading.Lock()  # So that no job arrives just as the thread ends.

    @property
    def is_own_thread(self) -> bool:
        return self._thread is threading.current_thread()

    def add(self, job: Job[Any]) -> None:
        with self._thread_lock:
            if self._thread is None:
                thread = threading.Thread(target=self._serve, name="pfc-ledger", daemon=True)
                thread.start()
                self._thread = thread
            self._jobs.put(job)

    def _serve(self) -> None:
        while True:
            if job := self._next_job():
                self._run_batch(job)
            elif not self._unsynced:
                with self._thread_lock:
                    if self._jobs.empty():
                        self._thread = None
                        return
            if self._unsynced and time.monotonic() >= self._sync_due:
                self._sync()

    def _next_job(self) -> Job[Any] | None:
        patience = self._sync_due - time.monotonic() if self._unsynced else _IDLE_SECONDS
        try:
            return self._jobs.get(timeout=max(patience, 0))
        except Empty:
            return None

    def _run_batch(self, first: Job[Any]) -> None:
        writer, jobs, batch = self._writer, self._jobs, [first]
        # If the lock cannot be had, these fail too. Those that come during that wait get a wait of their own.
        also_waiting, failure, needs_sync = jobs.qsize(), None, False
        try:
            with writer.transaction(sync=False):
                also_waiting, before, deadline = 0, writer.seen, time.monotonic() + _BATCH_SECONDS
                first.run()
                while not jobs.empty() and writer.is_caught_up and time.monotonic() < deadline:
                    batch.append(jobs.get())
                    batch[-1].run()
                needs_sync = writer.seen != before
        except RollbackError:  # Each job meets this by itself, since a call answers it with a signed refusal.
            needs_sync = True
            first.run()
        except BaseException as error:
            failure = error
            batch += [jobs.get() for _ in range(also_waiting)]
        for job in batch:
            _report(job, job.on_written, failure)
        if failure or not (needs_sync or self._unsynced):
            for job in batch:
                _report(job, job.on_durable, failure)
            return
        if any(job.is_urgent for job in batch):
            self._sync_due = 0.0
        elif not self._unsynced:
            self._sync_due = time.monotonic() + _LINGER_SECONDS
        self._unsynced += batch

    def _sync(self) -> None:
        jobs, self._unsynced, failure = self._unsynced, [], None
        try:
            self._writer.sync_writes()
        except BaseException as error:
            failure = error
        for job in jobs:
            _report(job, job.on_durable, failure)


def _report(job: Job[Any], tell: Callable[[], None], failure: BaseException | None) -> None:
    job.error = job.error or failure
    try:
        tell()
    except Exception as error:  # The other jobs must still be told.
        log.warning("Work on the ledger could not be reported (%s).", type(error).__name__)
