"""Takes the credentials that pfc holds for a server out of what that server says.

A token, or a value whose name says that it is a credential, is taken out of every message. Any other part of a
header or of the address may be a secret too, or an ordinary word. Those are taken only out of errors, where servers
tend to quote a request.
"""

import base64
import re
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

import httpx2

from pfc.format.text import printable
from pfc.mcp.jsonrpc import Message, member

_CREDENTIAL_NAME = re.compile("auth|token|key|secret|passw|cookie|credential|signature", re.IGNORECASE)
# Shorter parts are taken for ordinary words, such as "Bearer" or "mcp". Data, which programs read, gets more benefit
# of the doubt than an error's text.
_CHARS_IN_TEXT = 8
_CHARS_IN_DATA = 12
_TOKENS_KEPT = 8
_QUOTED_CHARS = 300

_Spelling = re.Pattern[bytes]


class Secrets:
    def __init__(self, url: httpx2.URL, headers: Mapping[str, str]) -> None:
        named = [*headers.items(), *url.params.multi_items()]
        login = [url.password, base64.b64encode(f"{url.username}:{url.password}".encode()).decode()]
        certain = _parts(value for name, value in named if _CREDENTIAL_NAME.search(name))
        certain |= {*login} if url.userinfo else set()
        possible = certain | _parts([*(value for _, value in named), *url.path.split("/")])
        short = {url.password, *(value for name, value in headers.items() if _CREDENTIAL_NAME.search(name))}
        self._certain = _spellings(certain, _CHARS_IN_DATA)
        self._in_data = _spellings(possible, _CHARS_IN_DATA)
        self._in_text = _spellings(possible, _CHARS_IN_TEXT) + _spellings(short, 1)
        self._tokens: deque[_Spelling] = deque(maxlen=_TOKENS_KEPT)
        self._latest_token = ""

    def add_token(self, token: str) -> None:
        if token != self._latest_token:
            self._latest_token = token
            self._tokens.extend(_spellings({token}, 1))

    def out_of_bytes(self, data: bytes) -> bytes:
        """Before it is parsed, so that this also holds for what cannot be."""
        return _without([*self._tokens, *self._certain], data)

    def out_of_text(self, text: str) -> str:
        return str(_without_in([*self._tokens, *self._in_text], text))

    def quotable(self, text: str) -> str:
        """Its beginning, as one line for an error of pfc's own."""
        return printable(" ".join(self.out_of_text(text).split(maxsplit=_QUOTED_CHARS))[:_QUOTED_CHARS])

    def out_of_failure(self, answer: Message) -> Message:
        """Any other message is returned as it is."""
        if error := member(answer, "error"):
            cleaned = {key: _without_in(self._in_data, value) for key, value in error.items()}
            if isinstance(error.get("message"), str):
                cleaned["message"] = self.out_of_text(error["message"])
            return {**answer, "error": cleaned}
        if member(answer, "result").get("isError") is True:
            return {**answer, "result": _without_in(self._in_data, answer["result"])}
        return answer


def _parts(values: Iterable[str]) -> set[str]:
    """Each value, and the words in it, as in `Bearer abc` or `a=b; c=d`."""
    return {part for value in values for part in (value, *value.split(), *re.split(r"[\s;,=]+", value))}


def _spellings(secrets: set[str], shortest: int) -> list[_Spelling]:
    """Longest first, so that no secret is cut up by one that it holds."""
    long_enough = sorted((each for each in secrets if len(each) >= shortest), key=len, reverse=True)
    return [re.compile("".join(map(_any_spelling, secret)).encode()) for secret in long_enough]


def _any_spelling(char: str) -> str:
    """As it is, or escaped as in JSON or a URL. No encoder escapes a letter or digit of ASCII."""
    if char.isascii() and char.isalnum():
        return char
    percent = "".join(f"%{byte:02x}" for byte in char.encode())
    return rf"(?:\\{{0,3}}{re.escape(char)}|(?i:\\{{1,2}}u{ord(char):04x}|{percent}))"


def _without(spellings: list[_Spelling], data: bytes) -> bytes:
    for spelling in spellings:
        data = spelling.sub(b"***", data)
    return data


def _without_in(spellings: list[_Spelling], value: Any) -> Any:
    if isinstance(value, str):
        return _without(spellings, value.encode(errors="surrogatepass")).decode(errors="surrogatepass")
    if isinstance(value, dict):
        return {key: _without_in(spellings, each) for key, each in value.items()}
    return [_without_in(spellings, each) for each in value] if isinstance(value, list) else value
