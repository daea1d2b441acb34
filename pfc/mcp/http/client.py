"""An upstream server reached over Streamable HTTP, in either protocol style.

A request is sent once only: a broken stream is resumed, and never asked for again.
"""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx2

from pfc.errors import PfcError
from pfc.format.jsontext import dumps_exact
from pfc.mcp import jsonrpc, protocol
from pfc.mcp.http.mirror import Mirror
from pfc.mcp.jsonrpc import Message, RequestId, member
from pfc.mcp.protocol import MAX_PAGES, SESSION_HEADER, VERSION_HEADER
from pfc.mcp.streams import log
from pfc.mcp.upstream import MAX_QUEUED, Departure, Listener, NoAnswer, deliver, oversize

_CONNECT_SECONDS = 10
_NOTIFY_SECONDS = 10
_CLOSE_SECONDS = 1
_SHORT_BODY_BYTES = 4096
_MAX_FRUITLESS_RESUMES = 3


@dataclass
class _Stream:
    """Where an event stream stands, so that it can be resumed."""

    last_event_id: str = ""
    retry_seconds: float = 1


@dataclass
class _Post:
    """One request in flight."""

    request: Message
    written: asyncio.Event = field(default_factory=asyncio.Event)
    task: asyncio.Task[None] | None = None
    answer: Message | None = None
    own: bool = False  # Sent by this class, not by the client.
    departure: Departure | None = None  # Of an admitted call that has not left yet.

    async def cleared(self, body: bytes) -> AsyncIterator[bytes]:
        """Connecting, and writing a long body, can each take any time. A body cut short is no request."""
        if len(body) > _SHORT_BODY_BYTES:
            yield body[:-1]
            body = body[-1:]
        assert self.departure is not None
        while not self.departure.is_cleared:
            await self.departure.renew()
        self.departure.leave()
        self.departure = None
        yield body

    async def trace(self, event: str, _details: Any) -> None:
        if event.endswith("send_request_body.complete"):
            self.written.set()


class HttpUpstream:
    """Sends only `headers` and what the protocol needs: nothing from the caller's HTTP request."""

    def __init__(self, url: str, headers: Mapping[str, str], message_bytes: int) -> None:
        self._url = url
        self._message_bytes = message_bytes
        self._client = _http_client(url, headers)
        self._session: dict[str, str] = {}
        self._mirror = Mirror()
        self._outbox: asyncio.Queue[Message] = asyncio.Queue()
        self._posts: dict[RequestId, _Post] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, listener: Listener) -> None:
        self._listener = listener
        self._spawn(self._send_in_order())

    def send(self, message: Message) -> None:
        if jsonrpc.is_request(message) or self._outbox.qsize() < MAX_QUEUED:
            self._outbox.put_nowait(message)

    async def room(self) -> None:
        """Nothing overtakes the handshake or a notification."""
        await self._outbox.join()

    async def dispatch(self, request: Message, departure: Departure) -> None:
        await self.room()
        post = self._posts[request["id"]] = _Post(request, departure=departure)
        post.task = self._spawn(self._exchange(post))
        try:
            await post.written.wait()
        except asyncio.CancelledError:
            if post.departure is not None:
                post.task.cancel()
                self._posts.pop(request["id"], None)
            raise

    async def close(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._outbox.join(), _CLOSE_SECONDS)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if SESSION_HEADER in self._session:
            with suppress(httpx2.HTTPError):
                await self._client.delete(self._url, headers=self._session, timeout=_CLOSE_SECONDS)
        await self._client.aclose()

    # Streams are read through `deliver`, which reports here first.

    def on_message(self, message: Message, related: RequestId | None) -> None:
        post = None if related is None else self._posts.get(related)
        if post and self._is_answer(message, post):
            post.answer = message = {**message, "id": related}
            if post.request["method"] == "tools/list":
                self._mirror.learn(message)
            version = member(message, "result").get("protocolVersion")
            if post.request["method"] == "initialize" and isinstance(version, str) and version.isascii():
                self._session[VERSION_HEADER] = version
        if not (post and post.own):
            self._listener.on_message(message, related)

    def on_no_answer(self, request_id: RequestId, why: NoAnswer) -> None:
        if post := self._posts.get(request_id):
            post.answer = {}
        self._listener.on_no_answer(request_id, why)

    def on_closed(self, reason: str) -> None:
        self._listener.on_closed(reason)

    def _is_answer(self, message: Message, post: _Post) -> bool:
        """An error may carry no id, or one of the server's own. It still answers the request on its stream."""
        if "method" in message:
            return False
        named = str(message.get("id"))
        if named == str(post.request["id"]):
            return True
        return "error" in message and named not in map(str, self._posts)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _send_in_order(self) -> None:
        """Requests overlap, but nothing overtakes the handshake or a notification."""
        while True:
            message = await self._outbox.get()
            if jsonrpc.is_request(message):
                post = self._posts[message["id"]] = _Post(message)
                post.task = self._spawn(self._exchange(post))
                await asyncio.sleep(0)
                if message["method"] == "initialize":
                    await asyncio.wait([post.task])
            elif message.get("method") == protocol.CANCELLED:
                self._spawn(self._cancel(message))
            else:
                await self._notify(message)
            self._outbox.task_done()

    async def _cancel(self, message: Message) -> None:
        post = self._posts.get(message["params"]["requestId"])
        if post and post.task:
            await post.written.wait()
            if not jsonrpc.is_stateless(post.request):  # There, closing the stream is the cancellation.
                await self._notify(message)
            post.task.cancel()

    async def _notify(self, message: Message) -> None:
        try:
            async with self._post(_Post(message), self._session, timeout=_NOTIFY_SECONDS) as response:
                if response.is_success and message.get("method") == "notifications/initialized":
                    self._spawn(self._follow_server_stream())
        except Exception:  # Whatever it was, the messages behind this one must still be sent.
            log("upstream-notification-lost")

    def _post(self, post: _Post, headers: Mapping[str, str], **options: Any) -> Any:
        body = dumps_exact(post.request)
        return self._client.stream(
            "POST",
            self._url,
            content=body if post.departure is None else post.cleared(body),
            headers={**headers, "content-type": "application/json", "content-length": str(len(body))},
            extensions={"trace": post.trace},
            **options,
        )

    async def _exchange(self, post: _Post) -> None:
        request_id = post.request["id"]
        try:
            why = await self._ask(post)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.InvalidURL) as cause:
            # No request is in this text. It tells a wrong name from a closed port or a bad certificate.
            reason = f"pfc cannot reach the MCP server ({str(cause) or type(cause).__name__})."
            why = NoAnswer(reason, None if post.written.is_set() else False)
        except httpx2.SSEError:
            why = oversize(self._message_bytes)
        except Exception as cause:  # Its text could quote a header, so only its kind is passed on.
            why = NoAnswer(f"The connection to the MCP server failed ({type(cause).__name__}).")
        finally:
            post.written.set()
            if self._posts.get(request_id) is post:
                del self._posts[request_id]
        if (post.answer is None or post.departure) and not post.own:
            self._listener.on_no_answer(request_id, why)

    async def _ask(self, post: _Post) -> NoAnswer:
        """Send the request and relay what comes back. Returns what to report if that held no answer."""
        request, stream = post.request, _Stream()
        stateless = jsonrpc.is_stateless(request)
        if stateless and request["method"] == protocol.CALL_TOOL:
            await self._learn_mirrored_arguments(request)
        headers = self._mirror.headers(request) if stateless else dict(self._session)
        async with self._post(post, headers) as response:
            if response.status_code == 404 and SESSION_HEADER in headers:
                self.on_closed("The MCP server has ended the session.")
            if request["method"] == "initialize" and SESSION_HEADER in response.headers:
                self._session[SESSION_HEADER] = response.headers[SESSION_HEADER]
            if _content_type(response) == "application/json":
                if (body := await self._read_body(response)) is None:
                    return oversize(self._message_bytes)
                if b'"jsonrpc"' in body:
                    deliver(body, self, self, request["id"])
            elif _content_type(response) == "text/event-stream":
                with suppress(httpx2.ReadError, httpx2.RemoteProtocolError):
                    await self._read_events(response, stream, post)
        if stream.last_event_id and not stateless:
            await self._resume(stream, post)
        reason = f"The MCP server sent no answer (HTTP {response.status_code})."
        if response.status_code in (401, 403):
            reason += " Check its credentials under headers_from_env in pfc.toml."
        return NoAnswer(reason, succeeded=False if response.is_client_error or response.is_redirect else None)

    async def _learn_mirrored_arguments(self, call: Message) -> None:
        """A client on stdio may call a tool it never listed, but only the list says which headers it needs."""
        meta = jsonrpc.request_meta(call)
        params: Message = {
            "_meta": {key: meta.get(key) for key in (protocol.VERSION_KEY, protocol.CAPABILITIES_KEY)}
        }
        for _ in range(MAX_PAGES):
            if self._mirror.knows(call["params"]["name"]):
                return
            request_id = jsonrpc.fresh_id()
            post = self._posts[request_id] = _Post(
                jsonrpc.request(request_id, "tools/list", params), own=True
            )
            await self._exchange(post)
            if (cursor := member(post.answer, "result").get("nextCursor")) is None:
                return
            params = {**params, "cursor": cursor}

    async def _read_body(self, response: httpx2.Response) -> bytes | None:
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > self._message_bytes:
                return None
        return bytes(body)

    async def _read_events(self, response: httpx2.Response, stream: _Stream, post: _Post | None) -> None:
        events = aiter(httpx2.EventSource(response, max_event_size=self._message_bytes))
        async for event in events:
            if event.id and event.id.isascii():
                stream.last_event_id = event.id
            if event.retry is not None:
                stream.retry_seconds = min(max(event.retry, 10), 60_000) / 1000
            if event.event == "message" and event.data:
                deliver(event.data.encode(), self, self, post.request["id"] if post else None)
            if post and post.answer is not None:
                break
        # Only a response that is read to its end leaves its connection free for the next call.
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                async for _ in events:
                    pass

    async def _get_events(self, stream: _Stream, post: _Post | None) -> bool:
        """Read one GET stream to its end. False if the server offers none."""
        headers = self._session | ({"last-event-id": stream.last_event_id} if stream.last_event_id else {})
        with suppress(httpx2.NetworkError, httpx2.RemoteProtocolError):
            async with self._client.stream("GET", self._url, headers=headers) as response:
                if _content_type(response) != "text/event-stream":
                    return False
                await self._read_events(response, stream, post)
        return True

    async def _resume(self, stream: _Stream, post: _Post) -> None:
        fruitless = 0
        while post.answer is None and fruitless < _MAX_FRUITLESS_RESUMES:
            before = stream.last_event_id
            await asyncio.sleep(stream.retry_seconds)
            if not await self._get_events(stream, post):
                return
            fruitless = fruitless + 1 if stream.last_event_id == before else 0

    async def _follow_server_stream(self) -> None:
        stream = _Stream()
        try:
            while await self._get_events(stream, None):
                await asyncio.sleep(stream.retry_seconds)
        except httpx2.HTTPError:
            log("upstream-stream-lost")


def _http_client(url: str, headers: Mapping[str, str]) -> httpx2.AsyncClient:
    try:
        return httpx2.AsyncClient(
            headers={**headers, "accept": "application/json, text/event-stream"},
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=2),
            trust_env=urlsplit(url).hostname not in ("localhost", "127.0.0.1", "::1"),
        )
    except OSError as cause:
        raise PfcError(f"Cannot load SSL_CERT_FILE or SSL_CERT_DIR: {cause.strerror}.") from None
    except (ValueError, ImportError, httpx2.InvalidURL):  # Its text could quote the proxy's password.
        raise PfcError(
            "HTTPS_PROXY, HTTP_PROXY and ALL_PROXY must be http:// or https:// addresses, and NO_PROXY hosts."
        ) from None


def _content_type(response: httpx2.Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()
