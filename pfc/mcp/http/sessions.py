"""The sessions of HTTP clients, and the responses that carry their messages.

A session is one relay with its own connection to the server, and only the owner who opened it can find it.
The relay writes into mailboxes. A response empties one, as a JSON body where that is enough and else as an event
stream. A full mailbox drops what the server says meanwhile, but never an answer.
"""

import asyncio
import math
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from pfc.errors import PfcError
from pfc.format.jsontext import dumps_exact
from pfc.format.subjects import OAuthSubject
from pfc.mcp.config import Config
from pfc.mcp.http.mirror import Mirror
from pfc.mcp.jsonrpc import Message
from pfc.mcp.mediator import Mediator
from pfc.mcp.relay import Relay
from pfc.mcp.streams import log
from pfc.mcp.upstream import Upstream

# The id of a bearer's token, or a subject who has signed in. A subject's next access token finds the same sessions.
Owner = str | OAuthSubject

KEEP_ALIVE_SECONDS = 15
# Of what the server says while nobody reads. The message that passes this is the last to be kept.
MAX_QUEUED_BYTES = 4 << 20
# A session whose grant is out of force at two checks in a row ends. Until then its client is told why.
LAPSE_CHECK_SECONDS = 5
# Without the last, nginx holds events back until its buffer is full.
_STREAM_HEADERS = {
    "content-type": "text/event-stream",
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
}

Answer = Message | list[Message]  # A list answers a batch.


class Mailbox:
    """Messages waiting for one HTTP response to carry them. All but an answer are held as their bytes."""

    def __init__(self) -> None:
        self.is_open = True
        self._messages: deque[Answer | bytes] = deque()
        self._queued_bytes = 0
        self._changed = asyncio.Event()

    def send(self, message: Message | list[Message]) -> None:
        if self.is_open and "method" not in message:
            self._messages.append(message)
        elif self.is_open and self._queued_bytes < MAX_QUEUED_BYTES:
            self._messages.append(text := dumps_exact(message))
            self._queued_bytes += len(text)
        self._changed.set()

    def keep_open(self) -> None:
        """Starts the stream now, since some clients drop a request that gets no headers."""
        self._changed.set()

    def end(self) -> None:
        self.is_open = False
        self._changed.set()

    def take(self) -> Answer | bytes | None:
        message = self._messages.popleft() if self._messages else None
        if isinstance(message, bytes):
            self._queued_bytes -= len(message)
        return message

    async def wait(self, seconds: float | None) -> None:
        """Until there is a message, the mailbox has ended, or the time is up."""
        if self.is_open and not self._messages:
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._changed.wait()


class McpSession:
    def __init__(
        self,
        owner: Owner,
        mediator: Mediator,
        upstream: Upstream,
        config: Config,
        on_lost: Callable[["McpSession"], None],
        on_failure: Callable[[], None],
    ) -> None:
        self.id = secrets.token_urlsafe(24)
        self.owner = owner
        self.unprompted = Mailbox()
        self.has_listener = False
        self.mirror = Mirror()
        self.mediator = mediator
        self.relay = Relay(mediator, upstream, config, self.unprompted, lambda: on_lost(self), on_failure)
        self._requests = 0
        self._last_used = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return 0 if self._requests else time.monotonic() - self._last_used

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1
            self._last_used = time.monotonic()


class Sessions:
    """A handshake client has a connection of its own. An owner's stateless requests share one."""

    def __init__(
        self, mediator_for: Callable[[Owner], Mediator], connect: Callable[[], Upstream], config: Config
    ) -> None:
        self._mediator_for = mediator_for
        self._connect = connect
        self.config = config
        self._sessions: dict[str, McpSession] = {}
        self._stateless: dict[Owner, McpSession] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self.failures = (
            0  # How often the server could not be started, was lost, or left a request unanswered.
        )

    @property
    def count(self) -> int:
        return len(self._sessions)

    def find(self, owner: Owner, session_id: str | None) -> McpSession | None:
        """With no id, the connection for this owner's stateless requests."""
        session = self._stateless.get(owner) if session_id is None else self._sessions.get(session_id)
        return session if session and session.owner == owner else None

    def open(self, owner: Owner, *, stateless: bool) -> McpSession | None:
        """At the owner's limit or the gateway's, the longest idle session makes room. None if all are busy."""
        if stateless and (opened_meanwhile := self.find(owner, None)):
            return opened_meanwhile
        own = [session for session in self._sessions.values() if session.owner == owner]
        limits = self.config.limits
        if len(own) >= limits.sessions or len(self._sessions) >= limits.total_sessions:
            rivals = own if len(own) >= limits.sessions else self._sessions.values()
            idlest = max(rivals, key=lambda session: session.idle_seconds)
            if not idlest.idle_seconds:
                return None
            self.end(idlest)
        try:
            upstream = self._connect()
        except PfcError:
            self._count_failure()
            raise
        session = McpSession(
            owner, self._mediator_for(owner), upstream, self.config, self._lose, self._count_failure
        )
        self._sessions[session.id] = session
        if stateless:
            self._stateless[owner] = session
        return session

    def end(self, session: McpSession) -> None:
        if self._sessions.pop(session.id, None):
            if self._stateless.get(session.owner) is session:
                del self._stateless[session.owner]
            session.unprompted.end()
            session.relay.stop_sending()
            task = asyncio.create_task(session.relay.close())
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)

    def end_those_of_subjects(self) -> None:
        for session in list(self._sessions.values()):
            if isinstance(session.owner, OAuthSubject):
                self.end(session)

    def _count_failure(self) -> None:
        self.failures += 1

    def _lose(self, session: McpSession) -> None:
        if session.id in self._sessions:
            log("upstream-lost", upstream=session.mediator.connector)
            self._count_failure()
        self.end(session)

    async def expire_idle(self) -> None:
        while True:
            await asyncio.sleep(min(self.config.timeouts.idle_seconds, 10))
            for session in list(self._sessions.values()):
                if session.idle_seconds >= self.config.timeouts.idle_seconds:
                    self.end(session)

    async def expire_lapsed(self) -> None:
        """A session does not outlive its grant, except to record the outcomes of calls that are running."""
        lapsed: set[McpSession] = set()
        while True:
            await asyncio.sleep(LAPSE_CHECK_SECONDS)
            sessions = list(self._sessions.values())
            with suppress(PfcError, OSError):  # The next request reports it.
                in_force = await asyncio.gather(*(each.mediator.is_in_force() for each in sessions))
                before, lapsed = (
                    lapsed,
                    {each for each, holds in zip(sessions, in_force, strict=True) if not holds},
                )
                for session in sessions:
                    if session.mediator.has_other_grants():
                        session.relay.grant_changed()
                for session in before & lapsed:
                    if not session.relay.has_calls_at_the_server:
                        self.end(session)

    async def close(self) -> None:
        for session in list(self._sessions.values()):
            self.end(session)
        await asyncio.gather(*self._closing)


def json_response(message: Answer, status: int, headers: Mapping[str, str] | None = None) -> Response:
    return Response(dumps_exact(message), status, headers, media_type="application/json")


@dataclass
class MailboxResponse:
    """Ends when the mailbox does, when the client goes away, or at the time `until`."""

    mailbox: Mailbox
    # Makes the response when the answer is the first message. Without it, the stream starts at once.
    as_json: Callable[[Any], Response] | None = None
    streams: bool = True
    headers: Mapping[str, str] = field(default_factory=dict)
    until: float = math.inf  # In seconds since 1970.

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
            if not await self._wait():
                break
            message = self.mailbox.take()
            if isinstance(message, dict | list):
                return await self.as_json(message)(scope, receive, send)
            if self.streams or not (message or self.mailbox.is_open):
                break
        headers = {**_STREAM_HEADERS, **self.headers}
        raw_headers = [(name.encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": 200, "headers": raw_headers})
        while message or self.mailbox.is_open:
            text = dumps_exact(message) if isinstance(message, dict | list) else message
            event = b"event: message\ndata: %b\n\n" % text if text else b":\n\n"
            await send({"type": "http.response.body", "body": event, "more_body": True})
            if not await self._wait():
                break
            message = self.mailbox.take()
        await send({"type": "http.response.body"})

    async def _wait(self) -> bool:
        """False once the time is up. What is left in the mailbox is then for the client's next stream."""
        await self.mailbox.wait(min(KEEP_ALIVE_SECONDS, self.until - time.time()))
        return time.time() < self.until


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
