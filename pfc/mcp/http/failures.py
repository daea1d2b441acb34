"""Says why an HTTP server gave no answer: the cause, the server's own words, and what to do about it.

The agent reads these sentences, so the credentials that pfc holds for the server are taken out of them.
"""

import base64
import re
from collections.abc import Mapping
from urllib.parse import quote

import httpx2

from pfc.format.text import printable
from pfc.mcp.http.link import content_type
from pfc.mcp.upstream import NoAnswer

_MAX_WORDS_CHARS = 300
# Shorter parts of a header or an address are taken for ordinary words, such as "Bearer" or "mcp".
_SECRET_CHARS = 8
_CREDENTIALS = "headers_from_env in pfc.toml"


class Unanswered(Exception):
    def __init__(self, why: NoAnswer) -> None:
        self.why = why


class Failures:
    def __init__(self, url: httpx2.URL, headers: Mapping[str, str]) -> None:
        login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        parts = [*" ".join(headers.values()).split(), *url.path.split("/"), *url.params.values(), login]
        secrets = {part for part in parts if len(part) >= _SECRET_CHARS} | {*headers.values(), url.password}
        spellings = {each for secret in secrets if secret for each in (secret, quote(secret, safe=""))}
        self._secrets = sorted(spellings, key=len, reverse=True)

    def of_error(self, cause: Exception, *, was_written: bool) -> NoAnswer:
        if isinstance(cause, Unanswered):
            return cause.why
        if not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            # Its text could quote a header, so only its kind is passed on.
            return NoAnswer(f"The connection to the MCP server failed ({type(cause).__name__}).")
        # No request is in this text. It tells a wrong name from a closed port or a bad certificate.
        words = self._shown(str(cause)) or type(cause).__name__
        via = " through the proxy" if isinstance(cause, httpx2.ProxyError) else ""
        reason = f"pfc cannot reach the MCP server{via} ({words})."
        if "CERTIFICATE_VERIFY_FAILED" in words:
            reason += " If it has a private certificate authority, name that as tls.ca_file in pfc.toml."
        return NoAnswer(reason, None if was_written else False)

    def of_response(self, response: httpx2.Response, body: bytes) -> NoAnswer:
        text = body.decode(errors="replace")
        if content_type(response) == "text/html":
            title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
            text = title[1] if title else ""
        status = f"The MCP server sent no answer (HTTP {response.status_code})."
        reason = " ".join(filter(None, [status, self.said(text), self._advice(response)]))
        is_rejected = response.is_client_error or response.is_redirect
        return NoAnswer(reason, False if is_rejected else None)

    def said(self, text: str) -> str:
        words = self._shown(text)
        return words and f'It said: "{words}".'

    def _advice(self, response: httpx2.Response) -> str:
        status, headers = response.status_code, response.headers
        challenge = headers.get("www-authenticate", "")
        if response.is_redirect and "location" in headers:
            place = self._shown(headers["location"].partition("?")[0])
            return f"It redirects to {place}, where pfc does not follow. If that is right, use it as the address."
        if status == 401 and "resource_metadata" in challenge:
            return f"It asks for an OAuth sign-in. Sign in with its provider, and give the token under {_CREDENTIALS}."
        if status in (401, 403):
            asked = f"It asks for: {self._shown(challenge)}. " if challenge else ""
            return f"{asked}Check its credentials under {_CREDENTIALS}."
        if status == 407:
            return "The proxy wants a user and password. Put them in the address in HTTP_PROXY."
        if "retry-after" in headers:
            return f"Its Retry-After header says {self._shown(headers['retry-after'])}."
        if status in (404, 405) or (response.is_success and content_type(response) == "text/html"):
            return "Check the path in its address, which often ends in /mcp or /sse."
        return ""

    def _shown(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return printable(" ".join(text.split(maxsplit=_MAX_WORDS_CHARS))[:_MAX_WORDS_CHARS])
