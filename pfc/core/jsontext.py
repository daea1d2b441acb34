"""Strict reading of stored JSON: no duplicate keys, bounded nesting, numbers as doubles."""

import json
import math
from typing import Any, NoReturn

import orjson

from pfc.core.canonical import MAX_SAFE_INTEGER, Encoder, canonical, encode_plain, is_plain
from pfc.core.text import quoted
from pfc.errors import LimitError
from pfc.limits import MAX_NESTING


class JsonError(ValueError):
    """The text is not JSON that has exactly one meaning."""


class DuplicateKeyError(JsonError):
    """Two readers could take different values from this text."""


def parse(data: bytes) -> Any:
    return parse_for_hashing(data)[0]


def parse_for_hashing(data: bytes) -> tuple[Any, Encoder]:
    """The value, and the fastest function that canonicalizes it and its parts."""
    try:
        value = orjson.loads(data)
        # Text that survives a round trip cannot have lost a duplicate key.
        if is_plain(value) and orjson.dumps(value) == data:
            return value, encode_plain
    except orjson.JSONDecodeError:
        pass  # The careful reader below names the cause.
    value = load_with(_DOUBLES, data, MAX_NESTING)
    return value, encode_plain if is_plain(value) else canonical


def load_with(decoder: json.JSONDecoder, data: bytes, max_nesting: int) -> Any:
    try:
        value = decoder.decode(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise JsonError("the text is not UTF-8") from error
    except json.JSONDecodeError as error:
        raise JsonError(f"the text is not JSON ({error.msg} at character {error.pos + 1})") from error
    except RecursionError:
        raise _too_deep(max_nesting) from None
    if nests_deeper(value, max_nesting):
        raise _too_deep(max_nesting)
    return value


class NestingError(LimitError, ValueError):
    """The text nests deeper than the limit."""


def _too_deep(limit: int) -> NestingError:
    return NestingError(f"the JSON nests deeper than the limit of {limit} levels")


def nests_deeper(value: Any, limit: int) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limit):
        if not level:
            return False
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
    return bool(level)


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise DuplicateKeyError(f"the key {quoted(key)} appears twice in one object")
            seen.add(key)
    return members


def refuse_constant(name: str) -> NoReturn:
    raise JsonError(f"{name} is not JSON")


def _double(text: str) -> int | float:
    number = float(text)
    if not math.isfinite(number):
        raise JsonError("a number is too large for a double")
    # 2, 2.0 and 2e0 are one number to RFC 8785, so they must be one number to the rules.
    return int(number) if number.is_integer() and abs(number) <= MAX_SAFE_INTEGER else number


_DOUBLES = json.JSONDecoder(
    object_pairs_hook=unique_keys, parse_int=_double, parse_float=_double, parse_constant=refuse_constant
)
