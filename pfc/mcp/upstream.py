"""The server's side of a relay: what both transports share, and the transport to a child process.

A listener gets only messages that were read strictly. In place of an answer that cannot be relayed it gets a
`NoAnswer`, which says that the call succeeded or failed only where that is known.

An admitted call is dispatched. Its last bytes, without which no server can act on it, leave only while its
departure is cleared, so a call that dies in a queue of pfc's never runs.
"""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

from pfc.format.jsontext import dumps_exact
from pfc.limits import MAX_MESSAGE_VALUES
from pfc.mcp import jsonrpc
from pfc.mcp.child import Child
from pfc.mcp.jsonrpc import Message, RequestId
from pfc.mcp.pace import Pace
from pfc.mcp.streams import ATOMIC_BYTES, LineReader, LineSplitter, LineWriter, log, pass_on

MAX_QUEUED = 4096
_BANNER_CHARS = 300
_EXIT_POLL_SECONDS = 0.5

Reply = Callable[[Message], None]


@dataclass(frozen=True)
class NoAnswer:
    """Why a request has no answer to relay. `succeeded` is None when nobody knows whether it took effect."""

    reason: str
    succeeded: bool | None = None
    text: str | None = None  # An answer that arrived but cannot be relayed.
    # `reason` may quote the server, which may quote the call. This never does.
    for_log: str = "The MCP server gave no usable answer."

    @classmethod
    def in_own_words(cls, reason: str, succeeded: bool | None = None, text: str | None = None) -> Self:
        """For a reason that holds nothing of the server's answer."""
        return cls(reason, succeeded, text, for_log=reason)


class Reader(Protocol):
    def on_message(self, message: Message, related: RequestId | None) -> None:
        """`related` names the request on whose stream it came, where the transport can tell."""

    def on_no_answer(self, request_id: RequestId, why: NoAnswer) -> None: ...


class Listener(Reader, Protocol):
    def on_closed(self, reason: str) -> None: ...


class Departure(Protocol):
    """The right of one admitted call to leave."""

    @property
    def is_cleared(self) -> bool: ...

    async def renew(self) -> None:
        """Returns once it is cleared. If it never will be, the dispatch is cancelled."""

    def leave(self) -> None:
        """The last bytes are about to be written, with no wait in between."""

    def come_back(self) -> None:
        """The server rejected the call unread. It is held again, and must be cleared again to leave."""


class Upstream(Protocol):
    def start(self, listener: Listener) -> None: ...

    def send(self, message: Message) -> None: ...

    async def room(self) -> None:
        """Until a call could be sent."""

    async def dispatch(self, request: Message, departure: Departure) -> None:
        """Send an admitted call. If this is cancelled before the call has left, it never will."""

    async def close(self) -> None: ...


def deliver(data: bytes, reply: Reply, listener: Reader, related: RequestId | None = None) -> None:
    """Hand what a server wrote to `listener`, as a message or as the failure of the request it answers."""
    try:
        read = jsonrpc.parse_one_or_batch(data)
    except jsonrpc.MalformedError as malformed:
        if (request_id := jsonrpc.answered_id(data)) is not None and jsonrpc.has_too_many_values(data):
            reason = f"The server's answer holds more than pfc's limit of {MAX_MESSAGE_VALUES} values."
            listener.on_no_answer(request_id, NoAnswer.in_own_words(reason))
        elif request_id is not None:
            reason = "The server's answer is not strict JSON-RPC, so pfc did not relay it."
            text = data.decode(errors="backslashreplace")
            listener.on_no_answer(request_id, NoAnswer.in_own_words(reason, _apparent_outcome(data), text))
        elif b'"jsonrpc"' in data:  # Not echoed: it may hold a result.
            _drop(data, reply, malformed.answer)
        else:
            pass_on(data[:_BANNER_CHARS].decode(errors="replace"))
    else:
        for message in read if isinstance(read, list) else [read]:
            listener.on_message(message, related)


def oversize(limit: int) -> NoAnswer:
    return NoAnswer.in_own_words(f"The server's answer is larger than pfc's limit of {limit} bytes.")


def _drop(data: bytes, reply: Reply, error: Message) -> None:
    """A server whose own request is dropped is told so. Its call would otherwise wait for ever."""
    log("upstream-message-dropped")
    if "id" in error and b'"method"' in data:
        reply(error)


def _apparent_outcome(data: bytes) -> bool | None:
    """What an answer with NaN, a repeated key or bad UTF-8 in it says of the call."""
    try:
        answer = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    # Not a log line that happens to hold an id, nor an answer that says both.
    is_clear = answer.get("jsonrpc") == "2.0" and ("result" in answer) != ("error" in answer)
    return jsonrpc.is_success(answer) if is_clear else None


class StdioUpstream:
    def __init__(self, child: Child, message_bytes: int) -> None:
        self._child = child
        self._message_bytes = message_bytes
        self._pace = Pace()
        self._turn = asyncio.Lock()  # Calls leave in the order in which they came.
        self._behind_a_line: list[bytes] | None = None  # What must wait, while a long call is half-written.

    def start(self, listener: Listener) -> None:
        self._listener = listener
        lines = LineSplitter(
            self._message_bytes, lambda line: deliver(line, self.send, listener), self._on_oversize
        )
        self._reader = LineReader(self._child.stdout.fileno(), lines, self._on_end, self._pace)
        self._writer = LineWriter(self._child.stdin.fileno(), self._on_end)
        self._watch = asyncio.create_task(self._watch_for_exit())

    def send(self, message: Message) -> None:
        self._pace.sent()
        if self._behind_a_line is None:
            self._writer.write(dumps_exact(message))
        elif len(self._behind_a_line) < MAX_QUEUED or jsonrpc.is_request(message):
            self._behind_a_line.append(dumps_exact(message))

    async def room(self) -> None:
        async with self._turn:
            await self._writer.room()

    async def dispatch(self, request: Message, departure: Departure) -> None:
        line = dumps_exact(request)
        self._pace.sent()
        async with self._turn:
            await self._until_cleared(departure)
            if len(line) < ATOMIC_BYTES:
                departure.leave()
                self._writer.write(line)
            else:
                await self._dispatch_long(line, departure)

    async def _dispatch_long(self, line: bytes, departure: Departure) -> None:
        """Without its closing brace the line is not JSON, so a server can only reject it."""
        self._behind_a_line, ending = [], b""
        try:
            self._writer.write(line[:-1], end=b"")
            await self._until_cleared(departure)
            departure.leave()
            ending = line[-1:]
        finally:
            self._writer.discard_backlog()
            waiting, self._behind_a_line = self._behind_a_line, None
            for each in (ending, *waiting):
                self._writer.write(each)

    async def _until_cleared(self, departure: Departure) -> None:
        await self._writer.room()
        while not departure.is_cleared:
            await departure.renew()
            await self._writer.room()

    async def close(self) -> None:
        self._watch.cancel()
        await self._writer.drain(1)
        self._writer.close()
        self._reader.close()
        await asyncio.to_thread(self._child.stop)

    async def _watch_for_exit(self) -> None:
        # Its output does not end with it while a process it started holds the pipe.
        while not self._child.has_exited():
            await asyncio.sleep(_EXIT_POLL_SECONDS)
        await asyncio.sleep(_EXIT_POLL_SECONDS)
        self._on_end()

    def _on_oversize(self, edges: bytes) -> None:
        if (request_id := jsonrpc.answered_id(edges)) is None:
            _drop(edges, self.send, jsonrpc.too_large(edges, self._message_bytes))
        else:
            self._listener.on_no_answer(request_id, oversize(self._message_bytes))

    def _on_end(self) -> None:
        self._listener.on_closed("The MCP server has stopped.")
