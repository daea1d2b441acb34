"""Reading and writing JSON text so that it has exactly one meaning.

No duplicate key and no nesting past a limit is ever accepted. Stored JSON (`parse`) has doubles for numbers, as
RFC 8785 does. JSON from callers and tools (`loads_exact`) is kept digit for digit.
"""

import json
import math
import re
from decimal import Decimal, InvalidOperation
from itertools import accumulate
from typing import Any, NoReturn

import orjson

from pfc.errors import LimitError
from pfc.format.canonical import MAX_SAFE_INTEGER, Encoder, canonical, encode_plain, is_plain
from pfc.format.text import quoted
from pfc.limits import MAX_MESSAGE_NESTING, MAX_NESTING, MAX_NUMBER_CHARACTERS

# orjson needs many times the memory of its text, so a long message goes straight to the careful reader.
_MOST_READ_TWICE = 1 << 16
_BLANK_START = re.compile(rb"(?:\s|\xef\xbb\xbf)*+")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]|\\.)*+"?|([\[{])|([\]}])', re.DOTALL)


class JsonError(ValueError):
    """The text is not JSON that has exactly one meaning."""


class DuplicateKeyError(JsonError):
    """Two readers could take different values from this text."""


def trimmed(line: bytes) -> bytes:
    """Without what every reader of stored JSON ignores: ASCII white space around it, and byte order marks before it."""
    return (line if line[:1] == b"{" else _BLANK_START.sub(b"", line, count=1)).rstrip()


def parse(data: bytes) -> Any:
    return parse_for_hashing(data)[0]


def parse_for_hashing(data: bytes) -> tuple[Any, Encoder]:
    """The value, and the fastest function that canonicalizes it and its parts."""
    if (value := _read_if_plain(data)) is not None:
        return value, encode_plain
    value = load_with(_DOUBLES, trimmed(data), MAX_NESTING)
    return value, encode_plain if is_plain(value) else canonical


def _read_if_plain(data: bytes) -> Any:
    """The value of compact text that every reader here takes alike. None leaves it to the careful one."""
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        return None
    # Text that survives a round trip cannot have lost a duplicate key.
    return value if is_plain(value) and orjson.dumps(value) == data else None


def load_with(decoder: json.JSONDecoder, data: bytes, max_nesting: int) -> Any:
    try:
        value = decoder.decode(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise JsonError("the text is not UTF-8") from error
    except (json.JSONDecodeError, JsonError) as error:
        if _opens_deeper(data, max_nesting):  # Another Python would have run out of stack before this fault.
            raise _too_deep(max_nesting) from None
        if isinstance(error, JsonError):
            raise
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


def _opens_deeper(data: bytes, limit: int) -> bool:
    steps = (bool(token[1]) - bool(token[2]) for token in _STRING_OR_BRACKET.finditer(data))
    return any(depth > limit for depth in accumulate(steps))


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


def loads_exact(data: bytes) -> Any:
    """Parse JSON, with a Decimal for each number that a double would change. Raises ValueError."""
    if len(data) <= _MOST_READ_TWICE and (value := _read_if_plain(data)) is not None:
        return value
    return load_with(_EXACT, data, MAX_MESSAGE_NESTING)


def dumps_exact(value: Any, *, sort_keys: bool = False) -> bytes:
    """Compact, ASCII-escaped JSON. Raises ValueError for anything that is not JSON."""
    if (quick := _written_if_plain(value, sort_keys)) is not None:
        return quick
    try:
        try:
            text = json.dumps(value, separators=(",", ":"), allow_nan=False, sort_keys=sort_keys)
        except TypeError:  # The standard encoder cannot write a Decimal as a number.
            text = _with_decimals(value, sort_keys)
    except (TypeError, RecursionError) as error:
        raise JsonError("the value is not JSON") from error
    return text.encode()


def _written_if_plain(value: Any, sort_keys: bool) -> bytes | None:
    """The standard encoder's very bytes, where orjson gives those: it escapes nothing from DEL upwards."""
    if not is_plain(value):
        return None
    try:
        data = orjson.dumps(value, option=orjson.OPT_SORT_KEYS if sort_keys else 0)
    except orjson.JSONEncodeError:  # A lone surrogate.
        return None
    return data if data.isascii() and b"\x7f" not in data else None


def dumps_readable(value: Any) -> str:
    """JSON for people: numbers keep every digit, and letters of any script stand as themselves."""
    return _STRING.sub(
        lambda text: json.dumps(json.loads(text[0]), ensure_ascii=False), dumps_exact(value).decode()
    )


def _with_decimals(value: Any, sort_keys: bool) -> str:
    if isinstance(value, Decimal) and value.is_finite():
        return str(value)
    if isinstance(value, list | tuple):
        return f"[{','.join(_with_decimals(item, sort_keys) for item in value)}]"
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        keys = sorted(value) if sort_keys else value
        return f"{{{','.join(f'{json.dumps(key)}:{_with_decimals(value[key], sort_keys)}' for key in keys)}}}"
    return json.dumps(value, allow_nan=False)


def _bounded(text: str) -> str:
    if len(text) > MAX_NUMBER_CHARACTERS:
        raise JsonError(f"a number is longer than the limit of {MAX_NUMBER_CHARACTERS} characters")
    return text


def _fraction(text: str) -> float | Decimal:
    double = float(_bounded(text))
    if repr(double) == text:
        return double
    try:
        exact = Decimal(text)
    except InvalidOperation as error:
        raise JsonError("a number's exponent is out of range") from error
    return double if math.isfinite(double) and Decimal(repr(double)) == exact else exact


_EXACT = json.JSONDecoder(
    object_pairs_hook=unique_keys,
    parse_int=lambda text: int(_bounded(text)),
    parse_float=_fraction,
    parse_constant=refuse_constant,
)
