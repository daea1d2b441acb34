"""The parallel part of an audit: parsing, hashing and signature checks, none of which need the state."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import BinaryIO, NamedTuple, TypeVar

from pfc.core.facts import Entry, Genesis, KeyRegistration
from pfc.core.read_entries import read_line
from pfc.errors import InputError, PfcError
from pfc.ledger.files import is_blank, line_too_long
from pfc.limits import MAX_LEDGER_LINE_BYTES, MIB

T = TypeVar("T")

SHARD_BYTES = MIB // 2
# Below this, starting worker processes costs more than it saves.
_PARALLEL_FROM_BYTES = 4 * MIB


class Shard(NamedTuple):
    """Whole lines. Only the file's last shard can end without a newline."""

    offset: int
    first_line: int
    data: bytes

    def lines(self) -> Iterator[tuple[int, int, bytes]]:
        """The number, offset and text of each line that is not blank."""
        offset = self.offset
        for number, line in enumerate(self.data.split(b"\n"), self.first_line):
            # A line past the limit stays whole, so that spaces cannot hide that `split` cut it short.
            if len(line) > MAX_LEDGER_LINE_BYTES + 1:
                yield number, offset, line
            elif line[:1] == b"{" or not is_blank(line):
                yield number, offset, line.strip()
            offset += len(line) + 1


class ReadShard(NamedTuple):
    """Each entry with its line number and offset, up to any line that could not be verified at all."""

    entries: list[tuple[int, int, Entry]]
    end: int
    # The number of the line after the shard's last newline.
    last_line: int
    refusal: InputError | None


def split(file: BinaryIO, first_line: int = 1, limit: int | None = None) -> Iterator[Shard]:
    """From the file's current place to `limit`, so that an audit of a growing ledger ends."""
    offset = file.tell()
    while data := file.read(SHARD_BYTES if limit is None else max(0, min(SHARD_BYTES, limit - offset))):
        if not data.endswith(b"\n"):
            data += file.readline(MAX_LEDGER_LINE_BYTES + 3)
        yield Shard(offset, first_line, data)
        if not data.endswith(b"\n"):
            return
        offset += len(data)
        first_line += data.count(b"\n")


def check_length(line: bytes) -> None:
    if len(line) > MAX_LEDGER_LINE_BYTES:
        raise line_too_long(MAX_LEDGER_LINE_BYTES)


def read_shard(shard: Shard, keys: Mapping[str, bytes], reference: bool) -> ReadShard:
    """`keys` only lets signatures be checked early. The replay decides which key each one needed."""
    known = dict(keys)
    entries = []
    end = shard.offset + len(shard.data)
    last_number = shard.first_line + shard.data.count(b"\n")
    number = shard.first_line
    try:
        for number, offset, line in shard.lines():
            check_length(line)
            entry = read_line(line, known, reference=reference)
            entries.append((number, offset, entry))
            if isinstance(entry.fact, Genesis | KeyRegistration):
                known.setdefault(entry.fact.key.id, entry.fact.key.public)
    except InputError as error:
        return ReadShard(entries, end, last_number, type(error)(f"line {number}: {error}"))
    return ReadShard(entries, end, last_number, None)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports it, once.


class Workers:
    """Runs shards in order, a bounded number ahead of the replay, here or on an executor."""

    def __init__(self, jobs: int, executor: Executor | None = None) -> None:
        self._jobs = jobs
        self._given = executor

    def map(
        self, work: Callable[..., T], arguments: Iterator[tuple[object, ...]], size: int
    ) -> Generator[T, None, None]:
        """`arguments` is drawn late, so that it can name the keys that the replay has met by then."""
        if self._given is not None:
            yield from self._ahead(self._given, work, arguments)
        elif self._jobs == 1 or size < _PARALLEL_FROM_BYTES:
            yield from (work(*shard) for shard in arguments)
        else:
            # Not fork, which is unsafe in a program that has threads.
            pool = ProcessPoolExecutor(self._jobs, multiprocessing.get_context("spawn"), _ignore_interrupts)
            try:
                yield from self._ahead(pool, work, arguments)
            except BrokenProcessPool as error:
                raise PfcError("A worker process died, so there is no verdict. Try `--jobs 1`.") from error
            finally:
                pool.shutdown(cancel_futures=True)

    def _ahead(
        self, executor: Executor, work: Callable[..., T], arguments: Iterator[tuple[object, ...]]
    ) -> Iterator[T]:
        started: deque[Future[T]] = deque()
        for shard in arguments:
            started.append(executor.submit(work, *shard))
            if len(started) > 2 * self._jobs:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
