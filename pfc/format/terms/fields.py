"""Finding a field in a call's arguments, and reading it as an exact number."""

import json
import re
from collections.abc import Sequence
from decimal import Context, Decimal
from functools import reduce
from typing import Any

from pfc.format.text import printable
from pfc.limits import MAX_CHECKED_ITEMS

EACH_ITEM = "*"

# The one way to write each number that a grant or a receipt states.
AMOUNT_PATTERN = r"^(0|[1-9][0-9]{0,39})(\.[0-9]{0,17}[1-9])?$"
_AMOUNT = re.compile(AMOUNT_PATTERN)
_CEILING, _STEP = Decimal(10**40), Decimal("1e-18")
# Wide enough that no sum of such numbers is ever rounded.
EXACT = Context(prec=100)


class FieldError(ValueError):
    """Why a field cannot be checked. It never holds an argument's value."""


class DoubtError(ValueError):
    """Why a test cannot vouch for a value, which a server might read as something else. It never holds the value."""


def folded(name: str) -> str:
    """Some servers match names without regard to case, '_' or '-'."""
    if name.isascii():
        return name.upper().replace("_", "").replace("-", "")
    from pfc.format.characters import is_in_unicode_14, without_case

    return without_case(name).replace("_", "").replace("-", "") if is_in_unicode_14(name) else name


def values_at(arguments: Any, field: Sequence[str], *, optional: bool = False) -> list[Any]:
    """Every value that the field names. An optional field that is absent names none."""
    values = [arguments]
    for name in field:
        parents, values = values, []
        for parent in parents:
            values += _step(parent, name, optional)
        if len(values) > MAX_CHECKED_ITEMS:
            raise FieldError(f"has more than {MAX_CHECKED_ITEMS:,} items")
    return values


def _step(value: Any, name: str, optional: bool) -> list[Any]:
    if name == EACH_ITEM:
        if not isinstance(value, list):
            raise FieldError("is not in a list")
        if not value and not optional:  # To many tools an empty list means everything.
            raise FieldError("is an empty list")
        return value
    if not isinstance(value, dict):
        raise FieldError("is not in an object")
    wanted = folded(name)
    for key in value:
        if key != name and folded(key) == wanted:
            raise FieldError("is also given in another spelling")
    if name not in value and not optional:
        raise FieldError("is missing")
    return [value[name]] if name in value else []


def number_of(value: Any) -> Decimal | None:
    """A JSON number as it is written, so that 0.1 is one tenth. `true` is not a number."""
    if type(value) is float:
        return Decimal(repr(value))
    return Decimal(value) if type(value) in (int, Decimal) else None


def kind_of(value: Any) -> str:
    """A JSON value's type, in words."""
    kinds = {str: "text", bool: "a boolean", list: "a list", dict: "an object", type(None): "null"}
    return kinds.get(type(value), "a number")


def as_double(number: Decimal) -> Decimal:
    """What is left of a number once a server has parsed it as most do. It may be infinite."""
    return Decimal(repr(float(number)))


def amount_at(arguments: Any, field: Sequence[str]) -> Decimal:
    """The sum of the field's values. None may be negative, which would refill a budget."""
    values, amounts = values_at(arguments, field), []
    if len(values) == 1 and type(values[0]) is int and 0 <= values[0] < 10**40:
        return Decimal(values[0])
    for value in values:
        if (number := number_of(value)) is None:
            raise FieldError(f"is {kind_of(value)}, not a number")
        if number < 0:
            raise FieldError("is negative")
        amounts.append(Decimal(number_text(number)))
    return Decimal(number_text(reduce(EXACT.add, amounts)))


def number_text(number: Decimal) -> str:
    # The size is checked first: written out, 1e999999999 would fill the memory.
    if not number.copy_abs() < _CEILING or (fixed := EXACT.quantize(number, _STEP)) != number:
        raise FieldError("has more than 40 digits before the point, or 18 after it")
    return f"{fixed:f}".rstrip("0").rstrip(".") if fixed else "0"


def is_number_text(text: object) -> bool:
    return isinstance(text, str) and text != "-0" and bool(_AMOUNT.fullmatch(text.removeprefix("-")))


def field_text(field: Sequence[str]) -> str:
    return ".".join(name if _is_bare(name) else json.dumps(name) for name in field)


def _is_bare(name: str) -> bool:
    return bool(re.fullmatch(r"[\w-]+|\*", name)) and printable(name) == name
