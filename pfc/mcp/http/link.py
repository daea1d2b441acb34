"""HTTP to one MCP server: its credentials, certificates, proxy and redirects.

Every request goes to the origin of the configured address, so no other ever sees the credentials or a call.
"""

import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2

from pfc.errors import PfcError
from pfc.mcp.config import Tls
from pfc.mcp.http.posts import Post

_CONNECT_SECONDS = 10
_MAX_REDIRECTS = 5
# Only these ask for the same request again. After any other, the server may have acted on it.
_REPEAT_ELSEWHERE = (307, 308)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Link:
    def __init__(self, url: str, headers: Mapping[str, str], tls: Tls) -> None:
        try:
            self.url = httpx2.URL(url)
        except httpx2.InvalidURL:  # Its text could quote a secret.
            raise PfcError("The MCP server's address is not a valid URL.") from None
        self._client = _http_client(self.url, headers, tls)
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
        """The response, past any redirects that may be followed."""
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


def _http_client(url: httpx2.URL, headers: Mapping[str, str], tls: Tls) -> httpx2.AsyncClient:
    is_remote = url.host not in _LOOPBACK
    certificates = _certificates(tls, from_environment=is_remote or url.scheme == "https")
    try:
        return httpx2.AsyncClient(
            headers={**headers, "accept": "application/json, text/event-stream"},
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=2),
            verify=certificates,
            trust_env=is_remote,
        )
    except (ValueError, ImportError, httpx2.InvalidURL):  # Its text could quote the proxy's password.
        raise PfcError(
            "HTTPS_PROXY, HTTP_PROXY and ALL_PROXY must be http:// or https:// addresses, and NO_PROXY hosts."
        ) from None


def _certificates(tls: Tls, *, from_environment: bool) -> ssl.SSLContext:
    setting = "tls.ca_file" if tls.ca_file else "SSL_CERT_FILE or SSL_CERT_DIR"
    try:
        if tls.ca_file:
            context = ssl.create_default_context(cafile=tls.ca_file)
        else:
            context = httpx2.create_ssl_context(trust_env=from_environment)
        if tls.cert_file or tls.key_file:
            setting = "tls.cert_file and tls.key_file, which must be PEM with no passphrase"
            # Given no password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(tls.cert_file or "", tls.key_file, password="")
    except OSError as cause:
        raise PfcError(f"Cannot load {setting}: {cause.strerror}.") from None
    return context
