"""RFC 8785 canonical JSON, and the hash over it.

`rfc8785` is the definition. orjson gives the same bytes some fifty times faster for *plain* values.
"""

import hashlib
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import orjson
import rfc8785

from pfc.limits import MAX_NESTING

JsonObject = dict[str, Any]
Encoder = Callable[[Any], bytes]

MAX_SAFE_INTEGER = 2**53 - 1
ZERO_HASH = "0" * 64

_sorted_orjson: Encoder = partial(orjson.dumps, option=orjson.OPT_SORT_KEYS)


class NotCanonicalError(ValueError):
    """RFC 8785 has no form for this value."""


def is_plain(value: Any, depth: int = MAX_NESTING) -> bool:
    """Whether the value has only ASCII keys, strings, safe integers, booleans and nulls, within `depth`."""
    kind = type(value)
    if kind is dict:
        try:
            if not "".join(value).isascii():
                return False
        except TypeError:
            return False
        value = value.values()
    elif kind is int:
        return bool(-MAX_SAFE_INTEGER <= value <= MAX_SAFE_INTEGER)
    elif kind is not list:
        return kind is str or kind is bool or value is None
    if depth == 0:
        return False
    for item in value:  # noqa: SIM110 (a generator doubles the cost of this hot loop)
        if type(item) is not str and not is_plain(item, depth - 1):
            return False
    return True


def encode_plain(value: Any) -> bytes:
    """`canonical` for a value, or any part of one, that is known to be plain."""
    try:
        return _sorted_orjson(value)
    except orjson.JSONEncodeError as error:
        raise NotCanonicalError("a string holds a lone surrogate") from error


def canonical(value: Any) -> bytes:
    if is_plain(value):
        return encode_plain(value)
    try:
        return rfc8785.dumps(value)
    except (rfc8785.CanonicalizationError, UnicodeEncodeError, RecursionError) as error:
        raise NotCanonicalError("a value has no RFC 8785 form") from error


def canonical_with_surrogates(value: Any) -> bytes:
    """What the reference hashes for parsed JSON: it escapes a lone surrogate, which RFC 8785 forbids."""
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
    if isinstance(value, list):
        return b"[%s]" % b",".join(map(canonical_with_surrogates, value))
    if isinstance(value, dict):
        members = ((name, value[name]) for name in sorted(value, key=code_units))
        return b"{%s}" % b",".join(b":".join(map(canonical_with_surrogates, pair)) for pair in members)
    return canonical(value)


def code_units(text: str) -> bytes:
    """The key that sorts text as RFC 8785 does."""
    return text.encode("utf-16-be", errors="surrogatepass")


def sha256_hex(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def hash_of(value: Any) -> str:
    return sha256_hex(canonical(value))


def without(document: JsonObject, field: str) -> JsonObject:
    rest = document.copy()
    rest.pop(field, None)
    return rest
