"""Work on a ledger that nobody has to stand and wait for, done in batches by one background thread.

All the jobs of a batch share one hold of the lock, one commit and one sync. They run in the order in which they
came, and each sees what those before it wrote. A job's `written` and `durable` always end, with its value or with
an error. After an error from the commit or the sync, what the job appended may or may not be in the ledger.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, Generic, Protocol, TypeVar

from pfc.errors import RollbackError
from pfc.format.entries import Tip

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
    """`written` ends once other writers can see the job's entries, and `durable` once a crash cannot lose them."""

    def __init__(self, work: Callable[[], T], is_urgent: bool) -> None:
        self._work, self.is_urgent = work, is_urgent
        self._value: T
        self._error: BaseException | None = None
        self.written: Future[T] = uncancellable()
        self.durable: Future[T] = uncancellable()

    def run(self) -> None:
        try:
            self._value = self._work()
        except BaseException as error:
            self._error = error

    def report(self, stage: "Future[T]", error: BaseException | None) -> None:
        if error := self._error or error:
            stage.set_exception(error)
        else:
            stage.set_result(self._value)


def uncancellable() -> "Future[Any]":
    """A waiter that gives up must not take the work, or other waiters, with it."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future


class Batches:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._jobs: deque[Job[Any]] = deque()
        self._unsynced: list[Job[Any]] = []
        self._sync_due = 0.0
        self._arrived = threading.Condition()
        self._thread: threading.Thread | None = None

    @property
    def is_own_thread(self) -> bool:
        return self._thread is threading.current_thread()

    def submit(self, work: Callable[[], T], is_urgent: bool) -> Job[T]:
        job = Job(work, is_urgent)
        with self._arrived:
            if self._thread is None:
                thread = threading.Thread(target=self._serve, name="pfc-ledger", daemon=True)
                thread.start()
                self._thread = thread
            self._jobs.append(job)
            self._arrived.notify()
        return job

    def _serve(self) -> None:
        while True:
            with self._arrived:
                patience = self._sync_due - time.monotonic() if self._unsynced else _IDLE_SECONDS
                if not (self._arrived.wait_for(lambda: self._jobs, patience) or self._unsynced):
                    self._thread = None
                    return
            if self._jobs:
                self._run_batch()
            if self._unsynced and time.monotonic() >= self._sync_due:
                self._sync()

    def _run_batch(self) -> None:
        writer, waiting = self._writer, len(self._jobs)
        batch: list[Job[Any]] = []
        failure, needs_sync = None, False
        try:
            with writer.transaction(sync=False):
                before, deadline = writer.seen, time.monotonic() + _BATCH_SECONDS
                while not batch or (self._jobs and writer.is_caught_up and time.monotonic() < deadline):
                    batch.append(self._jobs.popleft())
                    batch[-1].run()
                needs_sync = writer.seen != before
        except RollbackError:  # Each job meets this by itself, since a call answers it with a signed refusal.
            batch, needs_sync = [self._jobs.popleft()], True
            batch[0].run()
        except BaseException as error:  # Jobs that came during the wait for the lock get a wait of their own.
            batch, failure = batch or [self._jobs.popleft() for _ in range(waiting)], error
        for job in batch:
            job.report(job.written, failure)
        if failure or not (needs_sync or self._unsynced):
            for job in batch:
                job.report(job.durable, failure)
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
            job.report(job.durable, failure)
