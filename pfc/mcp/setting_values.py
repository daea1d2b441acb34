"""What each value in pfc.toml may be, with the words in which a wrong one is refused."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    StrictFloat,
    StrictInt,
    ValidationError,
    WrapValidator,
)

from pfc.limits import MAX_NAME_LENGTH
from pfc.mcp.protocol import HEADER_NAME, PASSABLE, is_known

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
ISSUER_IS = "an https:// address with no query, written exactly as the `iss` of the issuer's tokens"


def must_be(expected: str, holds: Callable[[Any], object]) -> WrapValidator:
    """Reports a value of another type, or one for which `holds` is false, in the words of `expected`."""

    def validate(value: object, as_typed: Callable[[object], object]) -> object:
        with suppress(ValidationError):
            if holds(value := as_typed(value)):
                return value
        raise ValueError(expected)

    return WrapValidator(validate)


def _each(pattern: str) -> Callable[[list[str]], bool]:
    return lambda texts: all(re.fullmatch(pattern, text) for text in texts)


def is_url(text: str) -> bool:
    try:
        parts = urlsplit(text if text.isprintable() else "")
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def is_protected_url(text: str) -> bool:
    """Whether nobody on the network can read or change what goes to it."""
    return is_url(text) and (text.startswith("https://") or urlsplit(text).hostname in LOOPBACK_HOSTS)


def is_origin(text: str) -> bool:
    """In the form that clients send, which has no default port. Any other would never match."""
    is_plain = re.fullmatch(r"[\w+.-]+://([\w.-]+|\[[\w:.]+\])(:[0-9]+)?", text)
    return bool(is_plain) and not re.fullmatch(r"https:.*:443|http:.*:80", text)


def is_issuer(text: str) -> bool:
    return is_protected_url(text) and len(text) <= MAX_NAME_LENGTH and not re.search(r"[\s?#@]", text)


Version = Annotated[StrictInt, must_be("the number 1; a higher one is for a newer pfc", lambda n: n == 1)]
Count = Annotated[StrictInt, must_be("a whole number above 0", lambda n: n > 0)]
Seconds = Annotated[StrictInt | StrictFloat, must_be("a number of seconds above 0", lambda n: 0 < n < 1e9)]
Command = Annotated[Sequence[str], must_be('a list such as ["mcp-server-git", "-r", "."]', bool)]
Url = Annotated[str, AfterValidator(str.strip), must_be("an http:// or https:// address", is_url)]
File = Annotated[
    str, must_be("the full path of a file", lambda text: os.path.isabs(text) and text.isprintable())
]
Headers = Annotated[
    Mapping[str, str],
    must_be(
        "a table from header names to the names of environment variables",
        lambda table: all(
            HEADER_NAME.fullmatch(name) and text.isidentifier() for name, text in table.items()
        ),
    ),
]
Variables = Annotated[
    Mapping[str, str],
    must_be(
        "a table from the server's environment variables to the gateway's, by their names",
        lambda table: all(name.isidentifier() and text.isidentifier() for name, text in table.items()),
    ),
]
Operations = Annotated[
    Mapping[str, str],
    must_be("a table from tool names to argument names", lambda table: all(table.values())),
]
Methods = Annotated[
    Sequence[str],
    must_be(
        "a list of methods other than those pfc handles itself",
        lambda methods: not any(is_known(method.casefold()) for method in set(methods) - PASSABLE),
    ),
]
Hosts = Annotated[
    Sequence[str],
    must_be('a list of host names without ports, such as ["mcp.example.com"]', _each(r"[\w.-]+|\[[\w:.]+\]")),
]
Origins = Annotated[
    Sequence[str],
    must_be(
        'a list of origins without paths, such as ["https://app.example.com"]', _each(r"[\w+.-]+://[^/]+")
    ),
]
Issuer = Annotated[str, must_be(ISSUER_IS, is_issuer)]
PublicUrl = Annotated[
    str,
    must_be(
        'an https:// address in lower case with no path or default port, such as "https://mcp.example.com"',
        lambda text: (
            is_protected_url(text)
            and re.fullmatch(r"https?://[a-z0-9.:\[\]-]+/?", text)
            and is_origin(text.rstrip("/"))
        ),
    ),
]
Text = Annotated[str, must_be("one line of text", lambda text: text and text.isprintable())]
Scopes = Annotated[Sequence[str], must_be('a list such as ["mcp"]', _each(r"[!#-\[\]-~]+"))]
Variable = Annotated[str, must_be("the name of an environment variable", str.isidentifier)]
_GRANTS = ("authorization_code", "client_credentials")
Grant = Annotated[str, must_be(" or ".join(f'"{each}"' for each in _GRANTS), _GRANTS.__contains__)]
