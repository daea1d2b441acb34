"""Reads a server's event streams: those of Streamable HTTP, and the one stream of the older HTTP+SSE transport.

A stream is resumed only in the session in which it began, and resuming never repeats the request.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import httpx2

from pfc.mcp.http.failures import Unanswered
from pfc.mcp.http.link import EVENT_STREAM, Link, content_type
from pfc.mcp.http.posts import Post
from pfc.mcp.logins import NoTokenError
from pfc.mcp.pace import Pace
from pfc.mcp.streams import log
from pfc.mcp.upstream import NoAnswer, oversize

_END_SECONDS = 1
_SIGN_IN_POLL_SECONDS = 5
_MAX_FRUITLESS_RESUMES = 3
_MAX_RETRY_SECONDS = 60
# What a load balancer answers while its server is away.
_OUTAGES = (502, 503, 504)
_CLOSED = NoAnswer.in_own_words("The MCP server closed its SSE stream before it answered.")


@dataclass
class EventStream:
    """The stream that answers `post`, or with none, the stream of what the server says unasked."""

    link: Link
    session_headers: dict[str, str]
    message_bytes: int
    on_data: Callable[[bytes], None]
    post: Post | None = None
    last_event_id: str = ""
    retry_seconds: float = 1
    pace: Pace = field(default_factory=Pace)
    _outage_seconds: float = 0  # Added to the wait, and longer each time.

    async def read(self, response: httpx2.Response) -> None:
        events = aiter(httpx2.EventSource(response, max_event_size=self.message_bytes))
        async for event in events:
            if event.id and event.id.isascii():
                self.last_event_id = event.id
            if event.retry is not None:
                self.retry_seconds = min(max(event.retry, 10), _MAX_RETRY_SECONDS * 1000) / 1000
            if event.event == "message" and event.data:
                self.on_data(event.data.encode())
            if self._is_answered:
                break
            await self.pace.after_event(len(event.data))
        # Only a response that is read to its end leaves its connection free for the next call.
        with suppress(TimeoutError):
            async with asyncio.timeout(_END_SECONDS):
                async for _ in events:
                    pass

    async def resume(self) -> None:
        fruitless = 0
        while self.last_event_id and not self._is_answered and fruitless < _MAX_FRUITLESS_RESUMES:
            before = self.last_event_id
            await asyncio.sleep(self.retry_seconds + self._outage_seconds)
            if not await self._get():
                return
            fruitless = fruitless + 1 if self.last_event_id == before else 0

    async def follow(self) -> None:
        while True:
            try:
                if not await self._get():
                    return
                await asyncio.sleep(self.retry_seconds + self._outage_seconds)
            except NoTokenError:
                await asyncio.sleep(_SIGN_IN_POLL_SECONDS)
            except httpx2.HTTPError:
                log("upstream-stream-lost", upstream=self.link.connector)
                return

    @property
    def _is_answered(self) -> bool:
        return self.post is not None and self.post.answer is not None

    async def _get(self) -> bool:
        """Read one GET stream to its end. False if the server offers none."""
        position = {"last-event-id": self.last_event_id} if self.last_event_id else {}
        with suppress(httpx2.NetworkError, httpx2.RemoteProtocolError):
            async with self.link.request("GET", self.session_headers | position) as response:
                if response.status_code in _OUTAGES:
                    self._outage_seconds = min(2 * self._outage_seconds or 1, _MAX_RETRY_SECONDS)
                    return True
                if content_type(response) != EVENT_STREAM:
                    return False
                self._outage_seconds = 0
                await self.read(response)
        return True


class OlderStream:
    """A session of HTTP+SSE (MCP 2024-11-05). Its first event says where to post, and it carries every answer."""

    def __init__(self, link: Link, message_bytes: int, on_data: Callable[[bytes], None]) -> None:
        self._link = link
        self._message_bytes = message_bytes
        self._on_data = on_data
        self.endpoint: httpx2.URL | None = None
        self.opened = asyncio.Event()  # Or it never will be.
        self.ending: NoAnswer | None = None
        self.is_offered = False
        self._pace = Pace()
        self.refusal: httpx2.Response | None = None  # If it was for want of credentials.
        self.task = asyncio.create_task(self._run())

    async def answer_to(self, post: Post) -> NoAnswer:
        """Waits until `post` is answered or the stream ends. Returns what to report if it has no answer."""
        self._pace.sent()
        answered = asyncio.create_task(post.answered.wait())
        try:
            await asyncio.wait([answered, self.task], return_when=asyncio.FIRST_COMPLETED)
        finally:
            answered.cancel()
        return self.ending or _CLOSED

    async def _run(self) -> None:
        ending = _CLOSED
        try:
            async with self._link.request("GET", {}) as response:
                if response.is_success and content_type(response) == EVENT_STREAM:
                    await self._read(response)
                elif response.status_code == 401:
                    self.refusal = response
        except Unanswered as failure:
            ending = failure.why
        except NoTokenError as cause:
            self.is_offered, ending = True, NoAnswer.in_own_words(str(cause), succeeded=False)
        except httpx2.SSEError:
            ending = oversize(self._message_bytes)
        except (httpx2.HTTPError, httpx2.InvalidURL):
            log("upstream-stream-lost", upstream=self._link.connector)
        finally:
            self.ending = ending
            self.opened.set()

    async def _read(self, response: httpx2.Response) -> None:
        async for event in httpx2.EventSource(response, max_event_size=self._message_bytes):
            if event.event == "endpoint" and self.endpoint is None:
                self.is_offered = True
                self.endpoint = self._link.resolve(response, event.data.strip())
                if self.endpoint is None:
                    reason = "The MCP server's SSE stream names an endpoint on another origin, where pfc sends nothing."
                    raise Unanswered(NoAnswer.in_own_words(reason, succeeded=False))
                self.opened.set()
            elif event.event == "message" and event.data:
                self._on_data(event.data.encode())
            await self._pace.after_event(len(event.data))
