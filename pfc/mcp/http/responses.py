"""HTTP responses that carry a mailbox: one JSON body where that is enough, else an event stream."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from pfc.format.jsontext import dumps_exact
from pfc.mcp.http.sessions import Mailbox
from pfc.mcp.jsonrpc import Message

KEEP_ALIVE_SECONDS = 15


def json_response(message: Message, status: int, headers: Mapping[str, str] | None = None) -> Response:
    return Response(dumps_exact(message), status, headers, media_type="application/json")


@dataclass
class MailboxResponse:
    """Ends when the mailbox does, or when the client goes away."""

    mailbox: Mailbox
    # Makes the response when the answer is the first message. Without it, the stream starts at once.
    as_json: Callable[[Message], Response] | None = None
    streams: bool = True
    headers: Mapping[str, str] = field(default_factory=dict)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        writing = asyncio.create_task(self._write(scope, receive, send))
        watching = asyncio.create_task(_disconnect(receive))
        try:
            await asyncio.wait([writing, watching], return_when=asyncio.FIRST_COMPLETED)
            if writing.done():
                writing.result()
        finally:
            writing.cancel()
            watching.cancel()

    async def _write(self, scope: Scope, receive: Receive, send: Send) -> None:
        message = None if self.as_json else self.mailbox.take()
        while self.as_json:
            await self.mailbox.wait(KEEP_ALIVE_SECONDS)
            message = self.mailbox.take()
            if message and "method" not in message:
                return await self.as_json(message)(scope, receive, send)
            if self.streams or not (message or self.mailbox.is_open):
                break
        headers = {"content-type": "text/event-stream", "cache-control": "no-cache", **self.headers}
        raw_headers = [(name.encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": 200, "headers": raw_headers})
        while message or self.mailbox.is_open:
            event = b"event: message\ndata: %b\n\n" % dumps_exact(message) if message else b":\n\n"
            await send({"type": "http.response.body", "body": event, "more_body": True})
            await self.mailbox.wait(KEEP_ALIVE_SECONDS)
            message = self.mailbox.take()
        await send({"type": "http.response.body"})


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
