"""An audit's workers when the accelerator is in use: its threads read the lines, so nothing is pickled."""

from collections.abc import Callable, Generator, Mapping
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from pfc.accelerator import Lines, Native
from pfc.audit.disclosures import Hashed, hash_lines, hash_shard, part_row
from pfc.audit.shards import ReadShard, Shard, check_length, read_shard
from pfc.audit.workers import Arguments, LocalWorkers, T, Task, in_order
from pfc.errors import InputError
from pfc.format.accelerated_lines import Reading, entry_reader, payload_reader
from pfc.format.entries import read_lines

# The replay is on one core, and cannot keep up with more threads than this.
_MOST_AHEAD = 4


class AcceleratedWorkers(LocalWorkers):
    """Work that is mostly Python, such as proofs and reference ledgers, still goes to processes."""

    def __init__(self, jobs: int, native: Native) -> None:
        super().__init__(jobs)
        self._native = native
        self._ahead = 0 if jobs == 1 else min(jobs, _MOST_AHEAD)

    def map(self, work: Callable[..., T], arguments: Arguments, size: int) -> Generator[T, None, None]:
        for task, run in groupby(arguments, lambda each: _task_for(work, *each)):
            if task is None:
                yield from super().map(work, run, size)
            else:
                yield from in_order(partial(task, self._native), run, self._ahead)


def _task_for(work: Callable[..., object], *arguments: Any) -> Callable[..., Task] | None:
    if work is read_shard:
        _, _, roots, reference = arguments
        return None if roots or reference else _Entries
    return _Payloads if work is hash_shard else None


class _Entries:
    """As `read_shard`."""

    def __init__(self, native: Native, shard: Shard, keys: Mapping[str, bytes], *_: object) -> None:
        self._shard, self._keys = shard, keys
        self._reading = Reading(entry_reader(native), shard.data, keys)

    def result(self) -> ReadShard:
        shard = self._shard
        entries, left = self._reading.finish(shard.first_line, shard.offset)
        if lines := _not_blank(left, shard):
            try:
                others = read_lines([check_length(text) for _, _, text in lines], self._keys)
            except InputError:
                return read_shard(shard, self._keys, {}, reference=False)
            entries += [
                (number, offset, entry) for (number, offset, _), entry in zip(lines, others, strict=True)
            ]
            entries.sort(key=itemgetter(0))
        return ReadShard(entries, shard.end, shard.last_line)

    def cancel(self) -> None:
        """The thread ends by itself."""


class _Payloads:
    """As `hash_shard`."""

    def __init__(self, native: Native, shard: Shard) -> None:
        self._shard = shard
        self._reading = Reading(payload_reader(native), shard.data)

    def result(self) -> Hashed:
        shard = self._shard
        accepted, left = self._reading.finish(shard.first_line, shard.offset)
        hashed = hash_lines(shard, _not_blank(left, shard))
        hashed.parts.extend(
            part_row(receipt_id, offset, part, digest)
            for _, offset, (receipt_id, digests) in accepted
            for part, digest in enumerate(digests)
            if digest
        )
        hashed.parts.sort(key=itemgetter(1))
        return hashed

    def cancel(self) -> None:
        """The thread ends by itself."""


def _not_blank(left: Lines, shard: Shard) -> Lines:
    alone = (Shard(offset, number, number, text, shard.line_limit) for number, offset, text in left)
    return [line for each in alone for line in each.lines()]
