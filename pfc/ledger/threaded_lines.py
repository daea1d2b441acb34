"""Reading usual lines and checking their signatures on threads, ahead of a replay.

The audit uses processes for this. A writer may be inside anyone's program, which a new process would start again.
Threads help all the same, since checking a signature does not hold Python's lock.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from pfc import accelerator
from pfc.format.entries import Entry
from pfc.format.usual_lines import read_usual

_BATCH_BYTES = 256 * 1024
_BATCHES_AHEAD = 3

# Lines with their endings, each after its offset.
Batch = list[tuple[int, bytes]]
# Waits for a thread, and gives the entries that it read, by offset.
Finish = Callable[[], dict[int, Entry]]


def with_entries(
    lines: Iterable[tuple[int, bytes]], keys: Mapping[str, bytes]
) -> Iterator[tuple[int, bytes, Entry | None]]:
    """Each line with its entry, or with None if it is left to the caller. `keys` may grow meanwhile."""
    native = accelerator.native()
    start = _in_python if native is None else partial(_accelerated, native)
    started: deque[tuple[Batch, Finish]] = deque()
    for batch in _batches(lines):
        started.append((batch, start(batch, keys)))
        if len(started) > _BATCHES_AHEAD:
            yield from _finished(*started.popleft())
    for each in started:
        yield from _finished(*each)


def _batches(lines: Iterable[tuple[int, bytes]]) -> Iterator[Batch]:
    batch: Batch = []
    for offset, line in lines:
        batch.append((offset, line))
        if offset + len(line) - batch[0][0] >= _BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch


def _finished(batch: Batch, finish: Finish) -> list[tuple[int, bytes, Entry | None]]:
    entries = finish()
    return [(offset, line, entries.get(offset)) for offset, line in batch]


def _in_python(batch: Batch, keys: Mapping[str, bytes]) -> Finish:
    entries: dict[int, Entry] = {}

    def read() -> None:
        entries.update(
            (offset, entry) for offset, line in batch if (entry := read_usual(line.rstrip(), keys))
        )

    def finish() -> dict[int, Entry]:
        thread.join()
        return entries

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    return finish


def _accelerated(native: accelerator.Native, batch: Batch, keys: Mapping[str, bytes]) -> Finish:
    from pfc.format.accelerated_lines import Reading, entry_reader

    reading = Reading(entry_reader(native), b"".join([line for _, line in batch]), keys)
    return lambda: {offset: entry for _, offset, entry in reading.finish(offset=batch[0][0])[0]}
