"""The upstream connections behind an HTTP front. Each belongs to one token."""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pfc.mcp.config import Config
from pfc.mcp.gate import Gate
from pfc.mcp.http.mirror import Mirror
from pfc.mcp.jsonrpc import Message
from pfc.mcp.relay import Relay
from pfc.mcp.upstream import Upstream

_MAX_QUEUED = 4096


class Mailbox:
    """Messages waiting for one HTTP response to carry them."""

    def __init__(self) -> None:
        self.is_open = True
        self._messages: deque[Message] = deque()
        self._changed = asyncio.Event()

    def send(self, message: Message) -> None:
        if self.is_open and (len(self._messages) < _MAX_QUEUED or "method" not in message):
            self._messages.append(message)
            self._changed.set()

    def end(self) -> None:
        self.is_open = False
        self._changed.set()

    def take(self) -> Message | None:
        return self._messages.popleft() if self._messages else None

    async def wait(self, seconds: float) -> None:
        """Until there is a message, the mailbox has ended, or the time is up."""
        if self.is_open and not self._messages:
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._changed.wait()


class Session:
    def __init__(
        self,
        token_id: str,
        gate: Gate,
        upstream: Upstream,
        config: Config,
        on_lost: Callable[["Session"], None],
    ) -> None:
        self.id = secrets.token_urlsafe(24)
        self.token_id = token_id
        self.unprompted = Mailbox()
        self.has_listener = False
        self.mirror = Mirror()
        self.relay = Relay(gate, upstream, config, self.unprompted, lambda: on_lost(self))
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
    """A handshake client has a connection of its own. A token's stateless requests share one."""

    def __init__(
        self, gate_for: Callable[[str], Gate], connect: Callable[[], Upstream], config: Config
    ) -> None:
        self._gate_for = gate_for
        self._connect = connect
        self._config = config
        self._sessions: dict[str, Session] = {}
        self._stateless: dict[str, Session] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def find(self, token_id: str, session_id: str | None) -> Session | None:
        """With no id, the connection for this token's stateless requests."""
        session = self._stateless.get(token_id) if session_id is None else self._sessions.get(session_id)
        return session if session and session.token_id == token_id else None

    def open(self, token_id: str, *, stateless: bool) -> Session | None:
        """At the token's limit its longest idle session makes room. None if all are busy."""
        own = [session for session in self._sessions.values() if session.token_id == token_id]
        if len(own) >= self._config.sessions:
            idlest = max(own, key=lambda session: session.idle_seconds)
            if not idlest.idle_seconds:
                return None
            self.end(idlest)
        session = Session(token_id, self._gate_for(token_id), self._connect(), self._config, self.end)
        self._sessions[session.id] = session
        if stateless:
            self._stateless[token_id] = session
        return session

    def end(self, session: Session) -> None:
        if self._sessions.pop(session.id, None):
            if self._stateless.get(session.token_id) is session:
                del self._stateless[session.token_id]
            session.unprompted.end()
            task = asyncio.create_task(session.relay.close())
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)

    async def expire_idle(self) -> None:
        while True:
            await asyncio.sleep(min(self._config.idle_seconds, 10))
            for session in list(self._sessions.values()):
                if session.idle_seconds >= self._config.idle_seconds:
                    self.end(session)

    async def close(self) -> None:
        for session in list(self._sessions.values()):
            self.end(session)
        await asyncio.gather(*self._closing)
