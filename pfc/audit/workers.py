"""Processes that work ahead of the replay. Their results come back in order, and only a few are under way at once."""

import gc
import hashlib
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, Protocol, TypeVar

from pfc import accelerator
from pfc.errors import PfcError
from pfc.limits import MIB

T = TypeVar("T")
Arguments = Iterable[tuple[object, ...]]

# Below this, starting worker processes costs more than it saves.
PARALLEL_FROM_BYTES = 4 * MIB
# A few bytes can still be much work, if they are proofs.
PARALLEL_AFTER_SECONDS = 1


class Task(Protocol):
    def result(self) -> Any: ...

    def cancel(self) -> object: ...


class Workers(Protocol):
    def map(self, work: Callable[..., T], arguments: Arguments, size: int) -> Generator[T, None, None]:
        """The results in order. `size` is about how many bytes of ledger the work is worth."""


def in_order(start: Callable[..., Task], arguments: Arguments, ahead: int) -> Generator[Any, None, None]:
    """Only `ahead` tasks are under way at once, which is what bounds an audit's memory."""
    started: deque[Task] = deque()
    try:
        for each in arguments:
            started.append(start(*each))
            if len(started) > ahead:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        for task in started:
            task.cancel()


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalWorkers:
    """Starts its processes when there is first enough work for them."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._pool: ProcessPoolExecutor | None = None

    def map(self, work: Callable[..., T], arguments: Arguments, size: int) -> Generator[T, None, None]:
        arguments, start = iter(arguments), time.thread_time()
        if self._jobs == 1 or (self._pool is None and size < PARALLEL_FROM_BYTES):
            for each in arguments:
                yield work(*each)
                if self._jobs > 1 and time.thread_time() - start > PARALLEL_AFTER_SECONDS:
                    break
            else:
                return
        # Not fork, which is unsafe in a program that has threads.
        pool = self._pool = self._pool or ProcessPoolExecutor(
            self._jobs, multiprocessing.get_context("spawn"), _become_worker
        )
        try:
            yield from in_order(lambda *each: pool.submit(work, *each), arguments, 2 * self._jobs + 2)
        except BrokenProcessPool as error:
            raise PfcError("A worker process died, so there is no verdict. Try `--jobs 1`.") from error

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)


def collect_garbage_rarely() -> None:
    """For a process that only audits. It makes millions of tuples and next to no cycles."""
    gc.set_threshold(50_000)


def _become_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports it, once.
    collect_garbage_rarely()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever on a parent that was killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def build_id() -> str:
    """Which pfc this is, to the byte. Findings carry over from another run or machine only under the same rules.

    The accelerator counts too, or a verdict could rest on it without saying so.
    """
    return _hash_of_sources(b"accelerated" if accelerator.native() else b"")


@cache
def _hash_of_sources(label: bytes) -> str:
    digest = hashlib.sha256(label)
    for source in _sources(files("pfc")):
        digest.update(source.read_text("utf-8").encode())
    return digest.hexdigest()


def _sources(folder: Traversable) -> Iterator[Traversable]:
    for item in sorted(folder.iterdir(), key=lambda item: item.name):
        if item.name.endswith(".py"):
            yield item
        elif item.is_dir() and item.name != "__pycache__":
            yield from _sources(item)
