"""One server's Streamable HTTP endpoint. A caller's bearer secret or access token goes no further than this.

A caller without a grant in force starts no server, and gets signed refusals only at a limited rate.
"""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Protocol

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from pfc.errors import PfcError
from pfc.mcp import jsonrpc, protocol
from pfc.mcp.config import Config
from pfc.mcp.http.access import Allowance, bearer_secret
from pfc.mcp.http.issuer import REFETCH_SECONDS, IssuerUnavailableError
from pfc.mcp.http.sessions import Mailbox, MailboxResponse, McpSession, Owner, Sessions, json_response
from pfc.mcp.http.sign_in import AccessTokenError, ResourceServer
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
# How long after the end of its access token a request may still be arriving.
_LATE_SECONDS = 5
_NO_AUTHORITY = "the request does not carry the bearer secret of a grant in force"
_NOT_SIGNED_IN = "sign in, or send the bearer secret of a grant"
_BEARERS_ONLY = 'Bearer realm="pfc"'
_STATELESS_STATUS = {jsonrpc.METHOD_NOT_FOUND: 404, jsonrpc.HEADER_MISMATCH: 400, -32021: 400, -32022: 400}


class Callers(Protocol):
    @property
    def connector(self) -> str: ...

    async def token_for(self, secret: str) -> str | None: ...

    def mediator_for(self, owner: Owner | None) -> Mediator: ...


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
        self._allowances: defaultdict[Owner | None, Allowance] = defaultdict(
            lambda: Allowance(STRANGER_BURST, _STRANGER_SECONDS)
        )
        self._stopping = False
        self._expiring = [
            asyncio.create_task(each) for each in (self.sessions.expire_idle(), self.sessions.expire_lapsed())
        ]

    def configure(self, config: Config) -> None:
        """A session that is open keeps the limits and timeouts of its calls."""
        if config.sign_in != self._config.sign_in:
            # Or a stream or a waiting call would go on under a token that may no longer be accepted.
            self.sessions.end_those_of_subjects()
        self._config = self.sessions.config = config

    async def close(self) -> None:
        """Refuse new messages, and wait until the running calls have ended and are recorded."""
        self._stopping = True
        for task in self._expiring:
            task.cancel()
        await self.sessions.close()

    async def __call__(
        self, scope: Scope, receive: Receive, send: Send, sign_in: ResourceServer | None = None
    ) -> None:
        try:
            await self._serve(Request(scope, receive), sign_in, send)
        except _Rejected as rejected:
            await rejected.response(scope, receive, send)
        except jsonrpc.MalformedError as malformed:
            await json_response(malformed.answer, 400)(scope, receive, send)
        except ClientDisconnect:
            pass
        except OSError as cause:  # Such as running out of descriptors.
            log_fault(cause)
            await _reject(503, "The gateway is short of resources. Its log says which.").response(
                scope, receive, send
            )
        except PfcError as cause:
            log("error", upstream=self._callers.connector, reason=str(cause))
            answer = jsonrpc.error(None, jsonrpc.INTERNAL_ERROR, "The gateway failed. Its log says why.")
            await json_response(answer, 500)(scope, receive, send)

    async def _serve(self, request: Request, sign_in: ResourceServer | None, send: Send) -> None:
        owner, until = await self._authenticate(request, sign_in)
        if request.method == "POST":
            await self._post(request, owner, until, send)
        elif request.method == "GET" and SESSION_HEADER in request.headers:
            await self._listen(request, self._named_session(request, owner, None), until, send)
        elif request.method == "DELETE":
            self.sessions.end(self._named_session(request, owner, None))
            await Response()(request.scope, request.receive, send)
        else:
            raise _reject(405, "Send messages with POST.", allow="POST")

    async def _authenticate(self, request: Request, sign_in: ResourceServer | None) -> tuple[Owner, float]:
        """Who calls, and the time at which their credential ends."""
        secret, fault = bearer_secret(request.headers.getlist("authorization")), None
        if secret and sign_in and secret.count(".") == 2:
            try:
                return await sign_in.signed_in(request.scope, secret)
            except AccessTokenError as error:  # A program may have made a bearer secret of that shape.
                fault = error
            except IssuerUnavailableError as error:
                raise _reject(503, str(error), retry_after=str(REFETCH_SECONDS)) from None
        if secret and (token_id := await self._callers.token_for(secret)):
            return token_id, math.inf
        message, stranger = await _strangers_message(request), self._callers.mediator_for(None)
        if sign_in is None:
            raise await self._turn_away(None, stranger, message, _NO_AUTHORITY, _BEARERS_ONLY)
        if secret and fault is None:
            fault = AccessTokenError("is neither a JWT nor the bearer secret of a grant")
        challenge, status = sign_in.challenge(request.scope, fault), fault.status if fault else 401
        raise await self._turn_away(None, stranger, message, str(fault or _NOT_SIGNED_IN), challenge, status)

    async def _require_a_grant(self, owner: Owner, message: Message) -> None:
        """The holder of a revoked or expired grant is told why, but may not start servers or fill the ledger."""
        mediator = self._callers.mediator_for(owner)
        if await mediator.is_in_force():
            return
        if isinstance(owner, str):
            raise await self._turn_away(owner, mediator, message, _NO_AUTHORITY, _BEARERS_ONLY)
        reason = f"you are signed in as {owner}, who has no grant in force on this server. Ask its operator for one"
        # A 401 would have the client sign in again and again.
        raise await self._turn_away(owner, mediator, message, reason, None, 403)

    async def _turn_away(
        self,
        owner: Owner | None,
        mediator: Mediator,
        message: Message,
        reason: str,
        challenge: str | None,
        status: int = 401,
    ) -> _Rejected:
        request_id = message.get("id")
        answer = jsonrpc.error(request_id, jsonrpc.REFUSED, f"Refused: {reason}.")
        if message.get("method") in protocol.GATED:
            if self._allowances[owner].take():
                answer = await mediator.turn_away(message, reason, jsonrpc.REFUSED)
            elif challenge in (None, _BEARERS_ONLY):  # Only OAuth's challenge has a client get a new token.
                return _too_many(request_id)
        return _Rejected(status, answer, {"www-authenticate": challenge} if challenge else None)

    async def _post(self, request: Request, owner: Owner, until: float, send: Send) -> None:
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise _reject(415, "Content-Type must be application/json.")
        message = jsonrpc.parse_one_or_batch(await _read(request, self._config.limits.message_bytes))
        if time.time() >= until + _LATE_SECONDS:
            raise _reject(408, "The access token expired long before the request's body arrived.")
        if isinstance(message, list):
            return await self._post_batch(request, owner, message, until, send)
        stateless = SESSION_HEADER not in request.headers and (
            jsonrpc.is_stateless(message) or request.headers.get(VERSION_HEADER) == protocol.STATELESS_VERSION
        )
        stateless = stateless and message.get("method") != "initialize"
        if stateless and not jsonrpc.is_request(message) and message.get("method") not in protocol.GATED:
            # Such a client cancels by closing its stream. An id here could be another client's.
            return await Response(status_code=202)(request.scope, request.receive, send)
        if stateless:
            _check_envelope(message)
        session = await self._session_for(request, owner, message, stateless)
        if "method" in message and (stateless or jsonrpc.is_stateless(message)):
            _check_mirrored_headers(request, session, message)
        elif SESSION_HEADER in request.headers:
            _check_version_header(request, session, message)
        with self._using(session, owner, [message]):
            await self._relay(request, session, message, stateless, until, send)

    async def _post_batch(
        self, request: Request, owner: Owner, batch: list[Message], until: float, send: Send
    ) -> None:
        self._refuse_if_stopping(None)
        if SESSION_HEADER not in request.headers or any(map(jsonrpc.is_stateless, batch)):
            raise jsonrpc.no_batch()
        session, mailbox = self._named_session(request, owner, None), Mailbox()
        _check_version_header(request, session, {})
        with self._using(session, owner, batch):
            exchanges = session.relay.receive_batch(batch, mailbox)
            if not exchanges:
                return await _acknowledge(request, mailbox, send)
            streams = _accepts_events(request)
            as_json = None if streams else partial(json_response, status=200)
            until = until if any(each.is_subscription for each in exchanges) else math.inf
            try:
                await MailboxResponse(mailbox, as_json, streams, until=until)(
                    request.scope, request.receive, send
                )
            finally:
                mailbox.end()
                for exchange in exchanges:
                    session.relay.withdraw(exchange)

    @contextmanager
    def _using(self, session: McpSession, owner: Owner, messages: list[Message]) -> Iterator[None]:
        """Once its grant has ended, a session gets signed refusals only at a stranger's rate."""
        had_lapsed = session.mediator.has_lapsed
        for message in filter(_would_be_receipted, messages) if had_lapsed else ():
            if not self._allowances[owner].take():
                raise _too_many(message.get("id"))
        with session.in_use():
            yield
        if session.mediator.has_lapsed and not had_lapsed:
            self._allowances[owner].take()

    async def _session_for(
        self, request: Request, owner: Owner, message: Message, stateless: bool
    ) -> McpSession:
        """Finding a session never waits, so a ping needs no ledger and a cancellation cannot overtake its call."""
        request_id = message.get("id")
        self._refuse_if_stopping(request_id)
        if not stateless and (message.get("method") != "initialize" or SESSION_HEADER in request.headers):
            return self._named_session(request, owner, request_id)
        if stateless and (session := self.sessions.find(owner, None)):
            return session
        await self._require_a_grant(owner, message)
        self._refuse_if_stopping(request_id)
        if await request.is_disconnected():
            raise ClientDisconnect
        if (session := self.sessions.open(owner, stateless=stateless)) is None:
            text = "This grant or this gateway has as many sessions as it may, and all of them are busy."
            raise _reject(503, text, request_id)
        return session

    def _refuse_if_stopping(self, request_id: RequestId | None) -> None:
        if self._stopping:
            raise _reject(503, "The gateway is stopping.", request_id)

    def _named_session(self, request: Request, owner: Owner, request_id: RequestId | None) -> McpSession:
        if SESSION_HEADER not in request.headers:
            raise _reject(400, "Mcp-Session-Id is missing. Send initialize first.", request_id)
        if (session := self.sessions.find(owner, request.headers[SESSION_HEADER])) is None:
            raise _reject(404, "No such session. Send initialize again.", request_id)
        return session

    async def _relay(
        self,
        request: Request,
        session: McpSession,
        message: Message,
        stateless: bool,
        until: float,
        send: Send,
    ) -> None:
        mailbox = Mailbox()
        exchange = session.relay.receive(message, mailbox)
        if exchange is None:
            return await _acknowledge(request, mailbox, send)
        opening = not stateless and SESSION_HEADER not in request.headers
        headers = {SESSION_HEADER: session.id} if opening else {}

        def as_json(answer: Message) -> Response:
            session.mirror.learn(answer if message["method"] == "tools/list" else {})
            if opening and "error" in answer:
                self.sessions.end(session)
                return json_response(answer, 200)
            return json_response(answer, _status(answer) if stateless else 200, headers)

        streams = _accepts_events(request)
        # Within a session no status or header depends on the answer, so the stream can start at once.
        at_once = streams and not (stateless or opening)
        try:
            # A call gets its answer however long it takes. Only what has no end of its own ends with the credential.
            until = until if exchange.is_subscription else math.inf
            response_stream = MailboxResponse(mailbox, None if at_once else as_json, streams, headers, until)
            await response_stream(request.scope, request.receive, send)
        finally:
            mailbox.end()
            if stateless:
                session.relay.cancel(exchange, "The client closed the stream.")
            else:
                session.relay.withdraw(exchange)

    async def _listen(self, request: Request, session: McpSession, until: float, send: Send) -> None:
        if session.has_listener:
            raise _reject(409, "This session already has a stream open.")
        session.has_listener = True
        try:
            with session.in_use():
                await MailboxResponse(session.unprompted, until=until)(request.scope, request.receive, send)
        finally:
            session.has_listener = False


async def _acknowledge(request: Request, mailbox: Mailbox, send: Send) -> None:
    """Answers a POST that held no request. Only a call that lacks an id leaves anything in the mailbox."""
    await mailbox.wait(None)
    refusal = mailbox.take()
    response = json_response(refusal, 400) if isinstance(refusal, dict | list) else Response(status_code=202)
    await response(request.scope, request.receive, send)


async def _strangers_message(request: Request) -> Message:
    """Empty unless it is one that gets a signed refusal."""
    with suppress(_Rejected, jsonrpc.MalformedError, TimeoutError):
        async with asyncio.timeout(_STRANGER_READ_SECONDS):
            message = jsonrpc.parse(await _read(request, _STRANGER_BYTES))
        if message.get("method") in protocol.GATED:
            return message
    return {}


async def _read(request: Request, limit: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise _Rejected(413, jsonrpc.too_large(bytes(body[: jsonrpc.EDGE_BYTES]), limit))
    return bytes(body)


def _check_envelope(message: Message) -> None:
    meta = jsonrpc.request_meta(message)
    for key, kind in ((protocol.VERSION_KEY, str), (protocol.CAPABILITIES_KEY, dict)):
        if jsonrpc.is_request(message) and not isinstance(meta.get(key), kind):
            text = f"A request with no session needs {key} in params._meta."
            raise _Rejected(400, jsonrpc.error(message["id"], jsonrpc.INVALID_PARAMS, text))


def _check_version_header(request: Request, session: McpSession, message: Message) -> None:
    if request.headers.get(VERSION_HEADER) not in (None, session.relay.version, *protocol.HANDSHAKE_VERSIONS):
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
