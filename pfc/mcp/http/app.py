"""One server's Streamable HTTP endpoint. A caller's bearer secret selects its token and goes no further.

A caller without a grant in force starts no server, and gets signed refusals only at a limited rate.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Protocol

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from pfc.errors import PfcError
from pfc.mcp import jsonrpc, protocol
from pfc.mcp.config import Config
from pfc.mcp.http.access import Allowance, bearer_secret
from pfc.mcp.http.sessions import Mailbox, MailboxResponse, McpSession, Sessions, json_response
from pfc.mcp.jsonrpc import Message, RequestId, member
from pfc.mcp.mediator import Mediator
from pfc.mcp.protocol import SESSION_HEADER, VERSION_HEADER
from pfc.mcp.streams import log, log_fault
from pfc.mcp.upstream import Upstream

# Signed refusals for callers without authority: this many at once, then one a minute.
STRANGER_BURST = 20
_STRANGER_SECONDS = 60
_STRANGER_BYTES = 64 << 10
_STRANGER_READ_SECONDS = 5
_NO_AUTHORITY = "the request does not carry the bearer secret of a grant in force"
_STATELESS_STATUS = {jsonrpc.METHOD_NOT_FOUND: 404, jsonrpc.HEADER_MISMATCH: 400, -32021: 400, -32022: 400}


class Callers(Protocol):
    async def token_for(self, secret: str) -> str | None: ...

    def mediator_for(self, token_id: str | None) -> Mediator: ...


class _Rejected(Exception):
    def __init__(self, status: int, answer: Message, headers: Mapping[str, str] | None = None) -> None:
        self.response = json_response(answer, status, headers)


def _reject(status: int, text: str, request_id: RequestId | None = None, **headers: str) -> _Rejected:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return _Rejected(status, jsonrpc.error(request_id, jsonrpc.INVALID_REQUEST, text), named)


class Endpoint:
    """It shares no session, connection or limit with another endpoint. Make it on the event loop."""

    def __init__(self, callers: Callers, connect: Callable[[Config], Upstream], config: Config) -> None:
        self._callers = callers
        self.sessions = Sessions(callers.mediator_for, lambda: connect(self._config), config)
        self._config = config
        self._allowances: defaultdict[str | None, Allowance] = defaultdict(
            lambda: Allowance(STRANGER_BURST, _STRANGER_SECONDS)
        )
        self._stopping = False
        self._expiring = [
            asyncio.create_task(each) for each in (self.sessions.expire_idle(), self.sessions.expire_lapsed())
        ]

    def configure(self, config: Config) -> None:
        """A session that is open keeps the limits and timeouts of its calls."""
        self._config = self.sessions.config = config

    async def close(self) -> None:
        """Refuse new messages, and wait until the running calls have ended and are recorded."""
        self._stopping = True
        for task in self._expiring:
            task.cancel()
        await self.sessions.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._serve(Request(scope, receive), send)
        except _Rejected as rejected:
            await rejected.response(scope, receive, send)
        except ClientDisconnect:
            pass
        except OSError as cause:  # Such as running out of descriptors.
            log_fault(cause)
            await _reject(503, "The gateway is short of resources. Its log says which.").response(
                scope, receive, send
            )
        except PfcError as cause:
            log("error", reason=str(cause))
            answer = jsonrpc.error(None, jsonrpc.INTERNAL_ERROR, "The gateway failed. Its log says why.")
            await json_response(answer, 500)(scope, receive, send)

    async def _serve(self, request: Request, send: Send) -> None:
        secret = bearer_secret(request.headers.getlist("authorization"))
        token_id = await self._callers.token_for(secret) if secret else None
        if token_id is None:
            raise await self._refuse_stranger(request)
        if request.method == "POST":
            await self._post(request, token_id, send)
        elif request.method == "GET" and SESSION_HEADER in request.headers:
            await self._listen(request, self._named_session(request, token_id, None), send)
        elif request.method == "DELETE":
            self.sessions.end(self._named_session(request, token_id, None))
            await Response()(request.scope, request.receive, send)
        else:
            raise _reject(405, "Send messages with POST.", allow="POST")

    async def _refuse_stranger(self, request: Request) -> _Rejected:
        with suppress(_Rejected, TimeoutError):
            async with asyncio.timeout(_STRANGER_READ_SECONDS):
                message = await _read(request, _STRANGER_BYTES)
            if message.get("method") in protocol.GATED:
                return await self._turn_away(None, message)
        return await self._turn_away(None, {})

    async def _turn_away(self, token_id: str | None, message: Message) -> _Rejected:
        request_id = message.get("id")
        answer = jsonrpc.error(request_id, jsonrpc.REFUSED, f"Refused: {_NO_AUTHORITY}.")
        if message.get("method") in protocol.GATED:
            if not self._allowances[token_id].take():
                return _too_many(request_id)
            mediator = self._callers.mediator_for(token_id)
            answer = await mediator.turn_away(message, _NO_AUTHORITY, jsonrpc.REFUSED)
        return _Rejected(401, answer, {"www-authenticate": 'Bearer realm="pfc"'})

    async def _post(self, request: Request, token_id: str, send: Send) -> None:
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise _reject(415, "Content-Type must be application/json.")
        message = await _read(request, self._config.limits.message_bytes)
        stateless = SESSION_HEADER not in request.headers and (
            jsonrpc.is_stateless(message) or request.headers.get(VERSION_HEADER) == protocol.STATELESS_VERSION
        )
        stateless = stateless and message.get("method") != "initialize"
        if stateless and not jsonrpc.is_request(message) and message.get("method") not in protocol.GATED:
            # Such a client cancels by closing its stream. An id here could be another client's.
            return await Response(status_code=202)(request.scope, request.receive, send)
        if stateless:
            _check_envelope(message)
        session = await self._session_for(request, token_id, message, stateless)
        if "method" in message and (stateless or jsonrpc.is_stateless(message)):
            _check_mirrored_headers(request, session, message)
        elif SESSION_HEADER in request.headers:
            _check_version_header(request, session, message)
        had_lapsed = session.mediator.has_lapsed
        if had_lapsed and _would_be_receipted(message) and not self._allowances[token_id].take():
            raise _too_many(message.get("id"))
        with session.in_use():
            await self._relay(request, session, message, stateless, send)
        if session.mediator.has_lapsed and not had_lapsed:
            self._allowances[token_id].take()

    async def _session_for(
        self, request: Request, token_id: str, message: Message, stateless: bool
    ) -> McpSession:
        """Finding a session never waits, so a ping needs no ledger and a cancellation cannot overtake its call."""
        request_id = message.get("id")
        self._refuse_if_stopping(request_id)
        if not stateless and (message.get("method") != "initialize" or SESSION_HEADER in request.headers):
            return self._named_session(request, token_id, request_id)
        if stateless and (session := self.sessions.find(token_id, None)):
            return session
        # The holder of a revoked or expired grant is told why, but may not start servers or fill the ledger.
        if not await self._callers.mediator_for(token_id).is_in_force():
            raise await self._turn_away(token_id, message)
        self._refuse_if_stopping(request_id)
        if await request.is_disconnected():
            raise ClientDisconnect
        if (session := self.sessions.open(token_id, stateless=stateless)) is None:
            text = "This grant or this gateway has as many sessions as it may, and all of them are busy."
            raise _reject(503, text, request_id)
        return session

    def _refuse_if_stopping(self, request_id: RequestId | None) -> None:
        if self._stopping:
            raise _reject(503, "The gateway is stopping.", request_id)

    def _named_session(self, request: Request, token_id: str, request_id: RequestId | None) -> McpSession:
        if SESSION_HEADER not in request.headers:
            raise _reject(400, "Mcp-Session-Id is missing. Send initialize first.", request_id)
        if (session := self.sessions.find(token_id, request.headers[SESSION_HEADER])) is None:
            raise _reject(404, "No such session. Send initialize again.", request_id)
        return session

    async def _relay(
        self, request: Request, session: McpSession, message: Message, stateless: bool, send: Send
    ) -> None:
        mailbox = Mailbox()
        exchange = session.relay.receive(message, mailbox)
        if exchange is None:
            await mailbox.wait(None)
            refusal = mailbox.take()
            response = json_response(refusal, 400) if isinstance(refusal, dict) else Response(status_code=202)
            return await response(request.scope, request.receive, send)
        opening = not stateless and SESSION_HEADER not in request.headers
        headers = {SESSION_HEADER: session.id} if opening else {}

        def as_json(answer: Message) -> Response:
            session.mirror.learn(answer if message["method"] == "tools/list" else {})
            if opening and "error" in answer:
                self.sessions.end(session)
                return json_response(answer, 200)
            if opening:
                session.version = member(answer, "result").get("protocolVersion")
            return json_response(answer, _status(answer) if stateless else 200, headers)

        streams = _accepts_events(request)
        # Within a session no status or header depends on the answer, so the stream can start at once.
        at_once = streams and not (stateless or opening)
        try:
            response_stream = MailboxResponse(mailbox, None if at_once else as_json, streams, headers)
            await response_stream(request.scope, request.receive, send)
        finally:
            mailbox.end()
            if stateless:
                session.relay.cancel(exchange, "The client closed the stream.")
            else:
                session.relay.withdraw(exchange)

    async def _listen(self, request: Request, session: McpSession, send: Send) -> None:
        if session.has_listener:
            raise _reject(409, "This session already has a stream open.")
        session.has_listener = True
        try:
            with session.in_use():
                await MailboxResponse(session.unprompted)(request.scope, request.receive, send)
        finally:
            session.has_listener = False


async def _read(request: Request, limit: int) -> Message:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise _Rejected(413, jsonrpc.too_large(bytes(body[: jsonrpc.EDGE_BYTES]), limit))
    try:
        return jsonrpc.parse(bytes(body))
    except jsonrpc.MalformedError as malformed:
        raise _Rejected(400, malformed.answer) from None


def _check_envelope(message: Message) -> None:
    meta = jsonrpc.request_meta(message)
    for key, kind in ((protocol.VERSION_KEY, str), (protocol.CAPABILITIES_KEY, dict)):
        if jsonrpc.is_request(message) and not isinstance(meta.get(key), kind):
            text = f"A request with no session needs {key} in params._meta."
            raise _Rejected(400, jsonrpc.error(message["id"], jsonrpc.INVALID_PARAMS, text))


def _check_version_header(request: Request, session: McpSession, message: Message) -> None:
    if request.headers.get(VERSION_HEADER) not in (None, session.version, *protocol.HANDSHAKE_VERSIONS):
        raise _reject(
            400, "MCP-Protocol-Version names no version that a session can have.", message.get("id")
        )


def _check_mirrored_headers(request: Request, session: McpSession, message: Message) -> None:
    if header := session.mirror.mismatch(message, request.headers.items()):
        text = f"The {header} header does not match the request's body."
        raise _Rejected(400, jsonrpc.error(message.get("id"), jsonrpc.HEADER_MISMATCH, text))


def _would_be_receipted(message: Message) -> bool:
    method = message.get("method", "")
    return method in protocol.GATED or (jsonrpc.is_request(message) and not protocol.is_known(method))


def _too_many(request_id: RequestId | None) -> _Rejected:
    return _reject(429, "Too many calls without authority.", request_id, retry_after=str(_STRANGER_SECONDS))


def _accepts_events(request: Request) -> bool:
    accept = request.headers.get("accept", "*/*")
    return "text/event-stream" in accept or "*/*" in accept


def _status(answer: Message) -> int:
    code = member(answer, "error").get("code")
    return _STATELESS_STATUS.get(code, 200) if isinstance(code, int) else 200
