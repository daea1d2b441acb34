"""One message on its way to an HTTP server.

The last bytes of an admitted call leave only while its departure is cleared. That holds each time it is sent: a call
that a server rejected unread is taken back, and is then as if it had never left.
"""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

from pfc.format.jsontext import dumps_exact
from pfc.mcp.jsonrpc import Message, answered_id
from pfc.mcp.upstream import Departure

_SHORT_BODY_BYTES = 4096


@dataclass
class Post:
    message: Message
    departure: Departure | None = None  # Of an admitted call.
    own: bool = False  # Sent by pfc, not by the client.
    session_tag: str = ""  # Of the session in which it was last sent.
    is_wanted: bool = True
    has_left: bool = False
    task: asyncio.Task[Any] | None = None
    answer: Message | None = None
    written: asyncio.Event = field(default_factory=asyncio.Event)
    final: asyncio.Event = field(default_factory=asyncio.Event)  # It will not be sent again.
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    _is_tunnel: bool = False

    @property
    def is_held(self) -> bool:
        return self.departure is not None and not self.has_left

    def is_answered_by(self, body: bytes) -> bool:
        named = answered_id(body)
        return named is not None and str(named) == str(self.message.get("id"))

    def conclude(self, answer: Message) -> None:
        self.answer = answer
        self.answered.set()

    def take_back(self) -> bool:
        """The server rejected it unread. False if it is not to be sent again."""
        if self.is_wanted:
            self.has_left = False
            self.written.clear()
            if self.departure:
                self.departure.come_back()
        return self.is_wanted

    def sending(self, headers: dict[str, str]) -> dict[str, Any]:
        """The arguments of one HTTP request that carries it."""
        body = dumps_exact(self.message)
        return {
            "content": self._cleared(body, self.departure) if self.departure else body,
            "headers": {**headers, "content-type": "application/json", "content-length": str(len(body))},
            "extensions": {"trace": self._trace},
        }

    async def _cleared(self, body: bytes, departure: Departure) -> AsyncIterator[bytes]:
        """Connecting, and writing a long body, can each take any time. A body cut short is no request."""
        if len(body) > _SHORT_BODY_BYTES:
            yield body[:-1]
            body = body[-1:]
        while not departure.is_cleared:
            await departure.renew()
        departure.leave()
        self.has_left = True
        yield body

    async def _trace(self, event: str, details: Any) -> None:
        # A proxy's tunnel is opened by a request of its own.
        if event.endswith("send_request_body.started"):
            self._is_tunnel = details["request"].method == b"CONNECT"
        elif event.endswith("send_request_body.complete") and not self._is_tunnel:
            self.written.set()
