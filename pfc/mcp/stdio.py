"""Serves one client on standard input and output.

Standard output carries nothing but messages. A line that cannot be read is answered with an error and is never
relayed.
"""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

from pfc.errors import PfcError
from pfc.format.jsontext import dumps_exact
from pfc.mcp import jsonrpc
from pfc.mcp.config import Config
from pfc.mcp.jsonrpc import Message
from pfc.mcp.mediator import Mediator
from pfc.mcp.relay import Relay
from pfc.mcp.streams import LineReader, LineSplitter, LineWriter, log
from pfc.mcp.upstream import Upstream

_STDIN, _STDOUT = 0, 1
_RENEWAL_POLL_SECONDS = 1


class _Output:
    def __init__(self, on_broken: Callable[[], None]) -> None:
        self.writer = LineWriter(os.dup(_STDOUT), on_broken)

    @property
    def is_open(self) -> bool:
        """A client that has only ended its input, as a script does, still waits for its answers."""
        return self.writer.has_reader

    def send(self, message: Message | list[Message]) -> None:
        self.writer.write(dumps_exact(message))

    def keep_open(self) -> None:
        """The stream is open already."""

    def end(self) -> None:
        """All requests share the one stream."""


async def serve_stdio(mediator: Mediator, upstream: Upstream, config: Config, stop: asyncio.Event) -> bool:
    """Relay until the input ends or `stop` is set. False if the upstream went first."""
    lost, ending = asyncio.Event(), asyncio.Event()

    def on_lost() -> None:
        if not (stop.is_set() or ending.is_set()):
            log("upstream-lost", upstream=mediator.connector)
            lost.set()
            stop.set()

    def on_line(line: bytes) -> None:
        try:
            if isinstance(message := jsonrpc.parse_one_or_batch(line), list):
                relay.receive_batch(message, output)
            else:
                relay.receive(message, output)
        except jsonrpc.MalformedError as malformed:
            reject(line, malformed.answer)

    def on_oversize(edges: bytes) -> None:
        reject(edges, jsonrpc.too_large(edges, config.limits.message_bytes))

    def reject(data: bytes, error: Message) -> None:
        output.send(error)
        if "id" not in error and (question := jsonrpc.answered_id(data)) is not None:
            relay.receive({**error, "id": question}, output)  # Or the server would wait for ever.

    async def stop_sending() -> None:
        await stop.wait()
        relay.stop_sending()
        ending.set()

    output = _Output(stop.set)
    relay = Relay(mediator, upstream, config, output, on_lost)
    reader = LineReader(_STDIN, LineSplitter(config.limits.message_bytes, on_line, on_oversize), ending.set)
    watching = asyncio.create_task(_watch_for_renewal(mediator, relay))
    stopping = asyncio.create_task(stop_sending())
    await ending.wait()
    watching.cancel()
    await relay.close()
    stopping.cancel()
    reader.close()
    await output.writer.drain(config.timeouts.shutdown_seconds)
    is_unread = output.writer.has_overflowed or output.writer.is_behind
    output.writer.close()
    if is_unread:
        raise PfcError("The client stopped reading the gateway's output, so some answers did not reach it.")
    return not lost.is_set()


async def _watch_for_renewal(mediator: Mediator, relay: Relay) -> None:
    """A client would otherwise keep the list of the earlier grant until it was restarted."""
    known = None
    while True:
        with suppress(PfcError, OSError):  # The next request reports it.
            current = mediator.token()
            if known not in (None, current):
                relay.grant_changed()
            known = current
        await asyncio.sleep(_RENEWAL_POLL_SECONDS)
