"""JSON from callers and tools, kept digit for digit, including what RFC 8785 cannot hold."""

import json
import math
from decimal import Decimal, InvalidOperation
from typing import Any

from pfc.core.jsontext import JsonError, load_with, refuse_constant, unique_keys
from pfc.limits import MAX_MESSAGE_NESTING, MAX_NUMBER_CHARACTERS


def loads_exact(data: bytes) -> Any:
    """Parse JSON, with a Decimal for each number that a double would change. Raises ValueError."""
    return load_with(_EXACT, data, MAX_MESSAGE_NESTING)


def dumps_exact(value: Any, *, sort_keys: bool = False) -> bytes:
    """Compact, ASCII-escaped JSON. Raises ValueError for anything that is not JSON."""
    try:
        try:
            text = json.dumps(value, separators=(",", ":"), allow_nan=False, sort_keys=sort_keys)
        except TypeError:  # The standard encoder cannot write a Decimal as a number.
            text = _with_decimals(value, sort_keys)
    except (TypeError, RecursionError) as error:
        raise JsonError("the value is not JSON") from error
    return text.encode()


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
