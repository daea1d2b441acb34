"""HTTP to one MCP server: its credentials, and its redirects.

Every request goes to the origin of the configured address, so no other ever sees the credentials or a call.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2

from pfc.errors import PfcError
from pfc.mcp.config import Tls
from pfc.mcp.http.network import client_for_server
from pfc.mcp.http.posts import Post
from pfc.mcp.http.secrets import Secrets
from pfc.mcp.logins import NoTokenError
from pfc.mcp.logins.account import Account

EVENT_STREAM = "text/event-stream"
_MAX_REDIRECTS = 5
# Only these ask for the same request again. After any other, the server may have acted on it.
_REPEAT_ELSEWHERE = (307, 308)
_MAX_REFUSAL_BYTES = 1 << 16


class Link:
    def __init__(
        self, url: str, headers: Mapping[str, str], tls: Tls, account: Account | None, connector: str
    ) -> None:
        try:
            self.url = httpx2.URL(url)
        except httpx2.InvalidURL:  # Its text could quote a secret.
            raise PfcError("The MCP server's address is not a valid URL.") from None
        self.account, self.connector = account, connector
        self.secrets = Secrets(self.url, headers)
        self._client = client_for_server(self.url, headers, tls)
        self.close = self._client.aclose

    @asynccontextmanager
    async def request(
        self,
        method: str,
        headers: dict[str, str],
        post: Post | None = None,
        url: httpx2.URL | None = None,
        **options: Any,
    ) -> AsyncIterator[httpx2.Response]:
        """The response, past any redirects that may be followed, and past one refresh of a rejected token."""
        token = await self._token()
        async with self._redirected(method, headers | _bearing(token), post, url, options) as response:
            if response.status_code != 401 or token is None:
                yield response
                return
            refusal = await _read_whole(response)
        # A server that streams, or answers under the request's id, has read it. Its 401 may come from half way through.
        is_stream = content_type(refusal) == EVENT_STREAM
        if post and (is_stream or post.is_answered_by(refusal.content) or not post.take_back()):
            with suppress(NoTokenError):
                await self._token(rejected=token)  # For the next request.
            yield refusal
            return
        token = await self._token(rejected=token)
        async with self._redirected(method, headers | _bearing(token), post, url, options) as response:
            yield response

    async def _token(self, rejected: str | None = None) -> str | None:
        token = await self.account.token(rejected) if self.account else None
        if token:
            self.secrets.add_token(token)
        return token

    @asynccontextmanager
    async def _redirected(
        self,
        method: str,
        headers: dict[str, str],
        post: Post | None,
        url: httpx2.URL | None,
        options: dict[str, Any],
    ) -> AsyncIterator[httpx2.Response]:
        url = url or self.url
        for hops in range(_MAX_REDIRECTS + 1):
            sending = post.sending(headers) if post else {"headers": headers}
            async with self._client.stream(method, url, **sending, **options) as response:
                moved = self._moved_to(response) if hops < _MAX_REDIRECTS else None
                if moved is None or (post and not post.take_back()):
                    yield response
                    return
            # Web frameworks answer a missing or extra slash with 307, though it is no passing matter.
            is_lasting = response.status_code == 308 or moved.path.rstrip("/") == url.path.rstrip("/")
            if is_lasting and url == self.url:
                self.url = moved
            url = moved

    def resolve(self, response: httpx2.Response, reference: str) -> httpx2.URL | None:
        """The address that `response` refers to, or None if that is on another origin."""
        url, own = response.url.join(reference), self.url
        is_same = (url.scheme, url.host, url.port) == (own.scheme, own.host, own.port)
        return url.copy_with(userinfo=own.userinfo) if is_same else None

    def _moved_to(self, response: httpx2.Response) -> httpx2.URL | None:
        if response.status_code in _REPEAT_ELSEWHERE and "location" in response.headers:
            return self.resolve(response, response.headers["location"])
        return None


def content_type(response: httpx2.Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()


async def read_body(response: httpx2.Response, limit: int) -> bytes | None:
    """None if it is longer than `limit`."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limit:
            return None
    return bytes(body)


async def _read_whole(response: httpx2.Response) -> httpx2.Response:
    """A copy that outlives the connection, and can be read again."""
    body = await read_body(response, _MAX_REFUSAL_BYTES)
    if body is None:
        raise httpx2.ReadError("A refusal that long may hold an answer.")
    headers = {name: value for name, value in response.headers.items() if name != "content-encoding"}
    return httpx2.Response(response.status_code, headers=headers, content=body, request=response.request)


def _bearing(token: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"} if token else {}
