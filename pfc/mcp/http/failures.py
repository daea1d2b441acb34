"""Says why an HTTP server gave no answer: the cause, the server's own words, and what to do about it.

The agent reads these sentences, so the credentials that pfc holds for the server are taken out of them.
"""

import re

import httpx2

from pfc.mcp.http.link import Link, content_type
from pfc.mcp.http.network import why_unreachable
from pfc.mcp.logins import NoTokenError
from pfc.mcp.logins.account import login_command
from pfc.mcp.upstream import NoAnswer

_CREDENTIALS = "headers_from_env in pfc.toml"


class Unanswered(Exception):
    def __init__(self, why: NoAnswer) -> None:
        self.why = why


class Failures:
    def __init__(self, link: Link) -> None:
        self._secrets, self._account = link.secrets, link.account

    def of_error(self, cause: Exception, *, was_written: bool) -> NoAnswer:
        if isinstance(cause, Unanswered):
            return cause.why
        succeeded = None if was_written else False
        if isinstance(cause, NoTokenError):
            return NoAnswer.in_own_words(str(cause), succeeded)
        if why := why_unreachable(cause, self._secrets.quotable):
            return NoAnswer.in_own_words(f"pfc cannot reach the MCP server {why}", succeeded)
        # Its text could quote a header, so only its kind is passed on.
        return NoAnswer.in_own_words(f"The connection to the MCP server failed ({type(cause).__name__}).")

    def of_response(self, response: httpx2.Response, body: bytes) -> NoAnswer:
        text = body.decode(errors="replace")
        if content_type(response) == "text/html":
            title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
            text = title[1] if title else ""
        status = f"The MCP server sent no answer (HTTP {response.status_code})."
        reason = " ".join(filter(None, [status, self.said(text), self._advice(response)]))
        is_rejected = response.is_client_error or response.is_redirect
        # Of all the advice, only that for a 401 repeats nothing of the response.
        advice = self.sign_in_advice(response) if response.status_code == 401 else ""
        return NoAnswer(reason, False if is_rejected else None, for_log=f"{status} {advice}".rstrip())

    def said(self, text: str) -> str:
        words = self._secrets.quotable(text)
        return words and f'It said: "{words}".'

    def sign_in_advice(self, response: httpx2.Response) -> str:
        """Empty unless a sign-in would cure the refusal."""
        account, challenge = self._account, response.headers.get("www-authenticate", "")
        has_credentials = "authorization" in response.request.headers
        if response.status_code == 403 and account and "insufficient_scope" in challenge:
            wanted = re.search(r'\bscope="([^"]+)"', challenge)
            scopes = self._secrets.quotable(wanted[1]) if wanted else "SCOPE"
            if account.oauth.is_machine:
                return f"It needs the scopes {scopes}. {account.how_to_sign_in}"
            command = login_command(account.file.connector, account.file.home, "--scope", scopes)
            return f"It needs more scopes. The person who runs pfc can add them with `{command}`."
        if response.status_code != 401:
            return ""
        if account and has_credentials:
            return f"It rejects pfc's OAuth token. {account.how_to_sign_in}"
        if "resource_metadata" in challenge and has_credentials:
            return (
                "It asks for an OAuth sign-in, and rejects the Authorization header that pfc was given. "
                "Renew that header, or remove it and run `pfc login`."
            )
        if "resource_metadata" in challenge:
            unnamed = "Name it with --connector NAME, after `pfc login NAME --upstream URL`."
            return f"It asks for an OAuth sign-in. {account.how_to_sign_in if account else unnamed}"
        if account and challenge.lower().startswith("bearer"):  # Servers of 2025-03-26 say no more.
            return f"If it takes a key, set {_CREDENTIALS}. It may want an OAuth sign-in. {account.how_to_sign_in}"
        return ""

    def _advice(self, response: httpx2.Response) -> str:
        status, headers = response.status_code, response.headers
        challenge = headers.get("www-authenticate", "")
        if response.is_redirect and "location" in headers:
            place = self._secrets.quotable(headers["location"].partition("?")[0])
            return f"It redirects to {place}, where pfc does not follow. If that is right, use it as the address."
        if advice := self.sign_in_advice(response):
            return advice
        if status in (401, 403):
            asked = f"It asks for: {self._secrets.quotable(challenge)}. " if challenge else ""
            return f"{asked}Check its credentials under {_CREDENTIALS}."
        if status == 407:
            return "The proxy wants a user and password. Put them in the address in HTTP_PROXY."
        if "retry-after" in headers:
            return f"Its Retry-After header says {self._secrets.quotable(headers['retry-after'])}."
        if status in (404, 405) or (response.is_success and content_type(response) == "text/html"):
            return "Check the path in its address, which often ends in /mcp or /sse."
        return ""
