"""An upstream server reached over Streamable HTTP, in either protocol style, or over the older HTTP+SSE.

A request is sent again only if the server rejected it unread: it redirected it, refused its token, or did not know
its session. A broken stream is resumed, and never asked for again. A session that the server has lost is replaced by
repeating the client's handshake, which the client does not see.
"""

import asyncio
from collections.abc import Coroutine, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import httpx2

from pfc.mcp import jsonrpc, protocol
from pfc.mcp.config import Tls
from pfc.mcp.http.events import EventStream, OlderStream
from pfc.mcp.http.failures import Failures, Unanswered
from pfc.mcp.http.link import EVENT_STREAM, Link, content_type, read_body
from pfc.mcp.http.mirror import Mirror
from pfc.mcp.http.posts import Post
from pfc.mcp.http.upstream_session import Session, shows_reading
from pfc.mcp.jsonrpc import Message, RequestId, member
from pfc.mcp.logins import NoTokenError
from pfc.mcp.logins.account import Account
from pfc.mcp.protocol import MAX_PAGES, SESSION_HEADER, VERSION_HEADER
from pfc.mcp.streams import log
from pfc.mcp.upstream import MAX_QUEUED, Departure, Listener, NoAnswer, deliver, oversize

_NOTIFY_SECONDS = 10
_HANDSHAKE_SECONDS = 30
_CLOSE_SECONDS = 1
_INITIALIZED = "notifications/initialized"
# What a server of the older transport answers to a handshake that is posted to its stream's address.
_MAY_BE_OLDER = (400, 404, 405)

_T = TypeVar("_T")


class HttpUpstream:
    """Sends only `headers`, the account's token and what the protocol needs: nothing from the caller's HTTP request."""

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        message_bytes: int,
        tls: Tls | None = None,
        account: Account | None = None,
        connector: str = "",
    ) -> None:
        self._message_bytes = message_bytes
        self._link = Link(url, headers, tls or Tls(), account, connector)
        self._failures = Failures(self._link)
        self._session = Session()
        self._hello: Message = {}  # What the client said in its handshake.
        self._has_shaken_hands = False
        self._renewal: asyncio.Task[NoAnswer | None] | None = None
        self._mirror = Mirror()
        self._outbox: asyncio.Queue[Message] = asyncio.Queue()
        self._posts: dict[str, Post] = {}  # By text, because some servers answer the id "1" with 1.
        self._tasks: set[asyncio.Task[Any]] = set()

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
        task = self._begin(post := Post(request, departure))
        try:
            await post.final.wait()
        except asyncio.CancelledError:
            post.is_wanted = False
            if post.is_held:
                task.cancel()
                self._forget(post)
            raise

    async def close(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._outbox.join(), _CLOSE_SECONDS)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if SESSION_HEADER in self._session.headers:
            with suppress(httpx2.HTTPError, NoTokenError, TimeoutError):
                async with (
                    asyncio.timeout(_CLOSE_SECONDS),
                    self._link.request("DELETE", self._session.headers),
                ):
                    pass
        await self._link.close()

    # Receiving

    def _deliver(self, session: Session, related: RequestId | None, data: bytes) -> None:
        inbox = _Inbox(self, session)
        deliver(self._link.secrets.out_of_bytes(data), inbox.reply, inbox, related)

    def _receive(self, session: Session, message: Message, related: RequestId | None) -> None:
        message = self._link.secrets.out_of_failure(session.for_client(message))
        if "method" not in message and self._is_of_another(session, message.get("id")):
            return
        named = message.get("id") if related is None and "method" not in message else related
        post = None if named is None else self._posts.get(str(named))
        if post and self._is_answer(message, post):
            post.conclude(message := {**message, "id": post.message["id"]})
            if post.message["method"] == "tools/list":
                self._mirror.learn(message)
        if not (post and post.own):
            self._listener.on_message(message, related)

    def _receive_unreadable(self, session: Session, request_id: RequestId, why: NoAnswer) -> None:
        if not self._is_of_another(session, request_id):
            if post := self._posts.get(str(request_id)):
                post.conclude({})
            self._listener.on_no_answer(request_id, why)

    def _is_of_another(self, session: Session, request_id: object) -> bool:
        """Whether that id now names a request which `session` was never sent, and so cannot answer."""
        post = self._posts.get(str(request_id))
        return post is not None and post.session_tag != session.tag

    def _is_answer(self, message: Message, post: Post) -> bool:
        """An error may carry no id, or one of the server's own. It still answers the request on its stream."""
        if "method" in message:
            return False
        named = str(message.get("id"))
        return named == str(post.message["id"]) or ("error" in message and named not in self._posts)

    # Sending

    def _spawn(self, work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _begin(self, post: Post) -> asyncio.Task[NoAnswer]:
        self._posts[str(post.message["id"])] = post
        post.task = task = self._spawn(self._exchange(post))
        return task

    def _forget(self, post: Post) -> None:
        if self._posts.get(key := str(post.message["id"])) is post:
            del self._posts[key]

    async def _send_in_order(self) -> None:
        """Requests overlap, but nothing overtakes the handshake or a notification."""
        while True:
            message = await self._outbox.get()
            if jsonrpc.is_request(message):
                task = self._begin(Post(message))
                await asyncio.sleep(0)
                if message["method"] == "initialize":
                    await asyncio.wait([task])
            elif message.get("method") == protocol.CANCELLED:
                self._spawn(self._cancel(message))
            else:
                await self._notify(message)
            self._outbox.task_done()

    async def _cancel(self, message: Message) -> None:
        post = self._posts.get(str(message["params"]["requestId"]))
        if post and post.task:
            post.is_wanted = False
            await post.written.wait()
            if not self._is_stateless(post.message):  # There, closing the stream is the cancellation.
                await self._notify(message)
            post.task.cancel()

    async def _notify(self, message: Message) -> None:
        session = self._session
        if (addressed := session.for_server(message)) is None:
            log("stale-answer-dropped", upstream=self._link.connector)
            return
        try:
            async with self._post(Post(addressed), session, timeout=_NOTIFY_SECONDS) as response:
                if response.is_success and message.get("method") == _INITIALIZED and not session.older:
                    self._spawn(self._events(session).follow())
        except Exception:  # Whatever it was, the messages behind this one must still be sent.
            log("upstream-notification-lost", upstream=self._link.connector)

    def _post(
        self, post: Post, session: Session, **options: Any
    ) -> AbstractAsyncContextManager[httpx2.Response]:
        endpoint = session.older.endpoint if session.older else None
        return self._link.request("POST", session.headers, post, endpoint, **options)

    def _events(self, session: Session, post: Post | None = None) -> EventStream:
        on_data = partial(self._deliver, session, post.message["id"] if post else None)
        return EventStream(self._link, session.headers, self._message_bytes, on_data, post)

    def _is_stateless(self, request: Message) -> bool:
        return jsonrpc.is_stateless(request) and not self._session.older

    async def _exchange(self, post: Post) -> NoAnswer:
        """Send a request and relay what comes back. Returns what was reported if that held no answer."""
        try:
            why = await self._ask(post)
        except httpx2.SSEError:
            why = oversize(self._message_bytes)
        except Exception as cause:
            why = self._failures.of_error(cause, was_written=post.written.is_set())
        finally:
            post.written.set()
            post.final.set()
            self._forget(post)
        if (post.answer is None or post.is_held) and not post.own:
            self._listener.on_no_answer(post.message["id"], why)
        return why

    async def _ask(self, post: Post) -> NoAnswer:
        request = post.message
        if request["method"] == "initialize":
            return await self._shake_hands(post)
        if self._is_stateless(request):
            if request["method"] == protocol.CALL_TOOL:
                await self._learn_mirrored_arguments(request)
            return await self._ask_in(Session(self._mirror.headers(request), self._session.tag), post)
        why = await self._ask_in(await self._live_session(), post, may_repeat=True)
        return why if post.final.is_set() else await self._ask_in(await self._live_session(), post)

    async def _ask_in(self, session: Session, post: Post, *, may_repeat: bool = False) -> NoAnswer:
        """Leaves `post` short of final only if it is to be sent again, in another session."""
        if not post.is_wanted:
            raise Unanswered(NoAnswer("The request was cancelled.", succeeded=False))
        post.session_tag = session.tag
        is_handshake, events, body = post.message["method"] == "initialize", self._events(session, post), b""
        async with self._post(post, session) as response:
            if is_handshake and SESSION_HEADER in response.headers:
                session.headers[SESSION_HEADER] = response.headers[SESSION_HEADER]
            if content_type(response) == EVENT_STREAM:
                post.final.set()
                with suppress(httpx2.ReadError, httpx2.RemoteProtocolError):
                    await events.read(response)
            elif (whole := await read_body(response, self._message_bytes)) is None:
                raise Unanswered(oversize(self._message_bytes))
            else:
                body = whole
        status = response.status_code
        if is_handshake:
            is_unread = status in _MAY_BE_OLDER and not shows_reading(body, post)
        else:
            # MCP promises only of 404 that the request went unread, though many servers say the same with 400.
            # Under the call's own id, the missing session may be a tool's, such as that of a browser.
            is_lost = session.notices_loss(status, body, post)
            is_unread = is_lost and status == 404 and not post.is_answered_by(body)
        if may_repeat and is_unread and not post.final.is_set() and post.take_back():
            return self._failures.of_response(response, body)
        post.final.set()
        is_json_rpc = content_type(response) == "application/json" and b'"jsonrpc"' in body
        # The server's own error would not say how to sign in.
        if is_json_rpc and (b'"result"' in body or not self._failures.sign_in_advice(response)):
            self._deliver(session, post.message["id"], body)
        if session.older and response.is_success:
            return await session.older.answer_to(post)
        if not self._is_stateless(post.message):
            await events.resume()
        return self._failures.of_response(response, body if post.answer is None else b"")

    async def _learn_mirrored_arguments(self, call: Message) -> None:
        """A client on stdio may call a tool it never listed, but only the list says which headers it needs."""
        meta = jsonrpc.request_meta(call)
        params: Message = {
            "_meta": {key: meta.get(key) for key in (protocol.VERSION_KEY, protocol.CAPABILITIES_KEY)}
        }
        for _ in range(MAX_PAGES):
            if self._mirror.knows(call["params"]["name"]):
                return
            await self._begin(post := _own_request("tools/list", params))
            if (cursor := member(post.answer, "result").get("nextCursor")) is None:
                return
            params = {**params, "cursor": cursor}

    # Sessions

    async def _shake_hands(self, post: Post) -> NoAnswer:
        """Opens a session, over whichever transport the server has."""
        tag = f"{jsonrpc.fresh_id()}:" if self._has_shaken_hands else ""
        why = await self._ask_in(session := Session(tag=tag), post, may_repeat=True)
        if not post.final.is_set():
            why = await self._shake_older_hands(session := Session(tag=tag), post) or why
        if "result" in (post.answer or {}):
            version = member(post.answer, "result").get("protocolVersion")
            if isinstance(version, str) and version.isascii():
                session.headers[VERSION_HEADER] = version
            self._session, self._hello = session, member(post.message, "params")
            self._has_shaken_hands = True
        return why

    async def _shake_older_hands(self, session: Session, post: Post) -> NoAnswer | None:
        """None if the server does not offer that transport."""
        older = session.older = OlderStream(
            self._link, self._message_bytes, partial(self._deliver, session, None)
        )
        self._tasks.add(older.task)
        older.task.add_done_callback(self._tasks.discard)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(older.opened.wait(), _NOTIFY_SECONDS)
            if older.refusal:
                return self._failures.of_response(older.refusal, b"")
            if older.endpoint is None:
                return older.ending if older.is_offered else None
            return await self._ask_in(session, post)
        finally:
            if not member(post.answer, "result"):
                older.task.cancel()

    async def _live_session(self) -> Session:
        """Requests that find the session lost share one renewal, which outlives any that is cancelled."""
        if self._session.is_lost and (self._renewal is None or self._renewal.done()):
            self._renewal = self._spawn(self._renew())
        if self._renewal and not self._renewal.done() and (why := await asyncio.shield(self._renewal)):
            raise Unanswered(why)
        return self._session

    async def _renew(self) -> NoAnswer | None:
        lost, post = self._session, _own_request("initialize", self._hello)
        if lost.older:
            lost.older.task.cancel()
        try:
            reason = (await asyncio.wait_for(self._begin(post), _HANDSHAKE_SECONDS)).reason
        except TimeoutError:
            reason = f"It did not answer within {_HANDSHAKE_SECONDS} seconds."
        if self._session is lost:
            if error := member(post.answer, "error"):
                reason = self._failures.said(str(error.get("message")))
            ended = "The MCP server has ended the session, and opens no new one."
            return NoAnswer(f"{ended} {reason}", succeeded=False, for_log=ended)
        if self._session.headers.get(VERSION_HEADER) != lost.headers.get(VERSION_HEADER):
            reason = "The MCP server has restarted with another version of MCP, so the client must reconnect."
            self._listener.on_closed(reason)
            return NoAnswer(reason, succeeded=False)
        await self._notify({"jsonrpc": "2.0", "method": _INITIALIZED})
        log("upstream-session-renewed", upstream=self._link.connector)
        self._listener.on_message({"jsonrpc": "2.0", "method": protocol.TOOLS_CHANGED}, None)
        return None


@dataclass
class _Inbox:
    """Tells the upstream in which session a message came."""

    upstream: HttpUpstream
    session: Session

    def on_message(self, message: Message, related: RequestId | None) -> None:
        self.upstream._receive(self.session, message, related)

    def on_no_answer(self, request_id: RequestId, why: NoAnswer) -> None:
        self.upstream._receive_unreadable(self.session, request_id, why)

    def reply(self, error: Message) -> None:
        self.upstream.send({**error, "id": self.session.tagged(error["id"])})


def _own_request(method: str, params: Message) -> Post:
    return Post(jsonrpc.request(jsonrpc.fresh_id(), method, params), own=True)
