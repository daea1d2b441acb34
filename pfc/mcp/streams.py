"""Lines on the standard streams and on pipes: messages in and out, and the log on standard error.

No read or write blocks the event loop, and what is held for a peer is bounded. The log is JSON lines, and takes
only what a receipt holds: never arguments, results or secrets.

asyncio's own pipe streams refuse regular files, limit a line to 64 KiB and cost a loop turn per message.
"""

import asyncio
import errno
import json
import os
import select
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from pfc.format.text import printable
from pfc.mcp.jsonrpc import EDGE_BYTES
from pfc.mcp.pace import Pace

_STDERR = 2
_CHUNK_BYTES = 1 << 16
_PACED_CHUNK_BYTES = 1 << 12
_REPEAT_SECONDS = 10
_MAX_QUIETED = 1024
_quiet_until: dict[tuple[str, ...], float] = {}
MAX_BACKLOG_BYTES = 256 << 20
# A pipe takes this much whole or not at all.
ATOMIC_BYTES = getattr(select, "PIPE_BUF", 512)


class LineSplitter:
    """Cuts a byte stream into lines. Of a line past `limit` it keeps and reports only the two ends."""

    def __init__(
        self, limit: int, on_line: Callable[[bytes], None], on_oversize: Callable[[bytes], None]
    ) -> None:
        self._limit = limit
        self._on_line = on_line
        self._on_oversize = on_oversize
        self._line = bytearray()
        self._oversize = False

    def feed(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            self._extend(piece)
            self.end_line()
        self._extend(rest)

    def end_line(self) -> None:
        line, oversize = bytes(self._line), self._oversize
        self._line.clear()
        self._oversize = False
        if oversize:
            self._on_oversize(line)
        elif line := line.strip():
            self._on_line(line)

    def _extend(self, piece: bytes) -> None:
        self._line += piece
        self._oversize = self._oversize or len(self._line) > self._limit
        if self._oversize:
            del self._line[EDGE_BYTES:-EDGE_BYTES]


class LineReader:
    """Feeds `lines` from `fd` until its end, then calls `on_end`."""

    def __init__(
        self, fd: int, lines: LineSplitter, on_end: Callable[[], None], pace: Pace | None = None
    ) -> None:
        self._fd = fd
        self._lines = lines
        self._pace = pace
        self._on_end = on_end
        self._loop = asyncio.get_running_loop()
        self._open = True
        try:
            self._loop.add_reader(fd, self._read)
        except OSError:  # A regular file cannot be polled, and never blocks.
            self._loop.call_soon(self._read_file)

    def close(self) -> None:
        if self._open:
            self._open = False
            self._loop.remove_reader(self._fd)

    def _read_file(self) -> None:
        if self._open:
            self._read()
            self._loop.call_soon(self._read_file)

    def _read(self) -> None:
        try:
            chunk = os.read(
                self._fd, _PACED_CHUNK_BYTES if self._pace and self._pace.is_spent else _CHUNK_BYTES
            )
        except BlockingIOError:
            return
        except OSError:
            chunk = b""
        if chunk:
            self._lines.feed(chunk)
            if self._open and self._pace and (rest := self._pace.rest_after(chunk.count(b"\n"), len(chunk))):
                self._loop.remove_reader(self._fd)
                self._loop.call_later(rest, self._resume)
        else:
            self.close()
            self._lines.end_line()
            self._on_end()

    def _resume(self) -> None:
        if self._open:
            self._loop.add_reader(self._fd, self._read)


class LineWriter:
    """Writes lines without blocking. `on_broken` is called once if the peer closes or stops reading."""

    def __init__(self, fd: int, on_broken: Callable[[], None]) -> None:
        self._fd = fd
        self._on_broken = on_broken
        self._loop = asyncio.get_running_loop()
        self._backlog = bytearray()
        self._open = True
        self._waiting = False
        self._emptied = asyncio.Event()
        self._has_gone, self._has_room = _readiness(fd, 0), _readiness(fd, select.POLLOUT)
        self.has_overflowed = False
        self._was_blocking = os.get_blocking(fd)
        os.set_blocking(fd, False)

    def write(self, line: bytes, end: bytes = b"\n") -> None:
        if not self._open:
            return
        if len(self._backlog) > MAX_BACKLOG_BYTES:
            self.has_overflowed = True
            self._break()
            return
        self._backlog += line
        self._backlog += end
        if not self._waiting:
            self._flush()

    @property
    def has_reader(self) -> bool:
        return self._open and not self._has_gone()

    @property
    def is_behind(self) -> bool:
        return bool(self._backlog)

    async def room(self) -> None:
        """Until all that was written has left, and `ATOMIC_BYTES` more would leave at once."""
        while not self._open or self._backlog or not self._has_room():
            self._emptied.clear()
            if self._open and not self._waiting:
                self._waiting = True
                self._loop.add_writer(self._fd, self._flush)
            await self._emptied.wait()

    def discard_backlog(self) -> None:
        self._backlog.clear()

    async def drain(self, seconds: float) -> None:
        deadline = self._loop.time() + seconds
        while self._backlog and self._loop.time() < deadline:
            await asyncio.sleep(0.005)

    def close(self) -> None:
        if self._open:
            self._open = False
            self._backlog.clear()
            self._loop.remove_writer(self._fd)
            os.set_blocking(self._fd, self._was_blocking)  # A terminal shares this flag with the shell.

    def _flush(self) -> None:
        try:
            del self._backlog[: os.write(self._fd, self._backlog)]
        except BlockingIOError:
            pass
        except OSError:
            self._break()
            return
        if self._backlog and not self._waiting:
            self._loop.add_writer(self._fd, self._flush)
        elif self._waiting and not self._backlog:
            self._loop.remove_writer(self._fd)
        self._waiting = bool(self._backlog)
        if not self._backlog:
            self._emptied.set()

    def _break(self) -> None:
        self.close()
        self._loop.call_soon(self._on_broken)


def _readiness(fd: int, events: int) -> Callable[[], bool]:
    """A test that is also true once the other end has gone. `select` cannot take a busy gateway's descriptors."""
    poll = select.poll()
    poll.register(fd, events)

    def is_ready() -> bool:
        found = poll.poll(0)
        return bool(found and (events or found[0][1] != select.POLLNVAL))

    return is_ready


def log(event: str, **fields: object) -> None:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    _write_to_log(json.dumps({"time": now, "event": event, **fields}))


def log_fault(cause: BaseException | None) -> None:
    """An unforeseen error, by its kind alone, since its text could quote a request. Repeats are left out."""
    reason = type(cause).__name__
    if isinstance(cause, OSError) and cause.errno:
        reason = os.strerror(cause.errno)
        if cause.errno == errno.EMFILE:
            reason += ". Raise the limit with `ulimit -n`, or lower limits.total_sessions in pfc.toml."
    log_unless_repeated("error", reason=reason)


def log_unless_repeated(event: str, **fields: str) -> None:
    """For what may go wrong at every request. The same line is written at most once in _REPEAT_SECONDS."""
    now, line = time.monotonic(), (event, *fields.values())
    if now >= _quiet_until.get(line, 0):
        if len(_quiet_until) >= _MAX_QUIETED:
            _quiet_until.clear()
        _quiet_until[line] = now + _REPEAT_SECONDS
        log(event, **fields)


def pass_on(output: str) -> None:
    """A server's stray output joins its standard error. The prefix keeps it from passing for a log line."""
    _write_to_log(f"server: {printable(output)}")


def _write_to_log(line: str) -> None:
    # A client that never reads our standard error must not stall its own calls. The ledger is the record.
    with suppress(OSError):
        if select.select([], [_STDERR], [], 0)[1]:
            os.write(_STDERR, line.encode() + b"\n")
