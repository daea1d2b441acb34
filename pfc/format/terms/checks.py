"""The tests that a constraint can put to a value."""

import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from pfc.format.terms import addresses, paths
from pfc.format.terms.fields import is_number_text, number_of
from pfc.limits import MAX_CHECKED_TEXT

TestName = Literal["oneOf", "atMost", "below", "atLeast", "above", "under", "host", "domain", "glob", "only"]


class Check(NamedTuple):
    """`passes(value, operand)` judges an argument, and `within(narrow, wide)` compares two operands.

    `doubt(value)` says why an argument would pass against no operand at all.
    """

    word: str
    expects: str
    fits: Callable[[Any], bool]
    passes: Callable[[Any, Any], bool]
    within: Callable[[Any, Any], bool]
    doubt: Callable[[Any], str | None] = lambda _: None


def same_json(left: Any, right: Any) -> bool:
    """5 is 5.0, and is neither "5" nor `true`."""
    if (number := number_of(left)) is not None:
        return number == number_of(right)
    if type(left) is not type(right):
        return False
    if isinstance(left, list):
        return len(left) == len(right) and all(map(same_json, left, right))
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(same_json(left[key], right[key]) for key in left)
    return bool(left == right)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= MAX_CHECKED_TEXT


def _bound(word: str, compare: Callable[[Any, Any], bool]) -> Check:
    return Check(
        word,
        "a number such as 5000 or 0.25",
        is_number_text,
        lambda value, bound: (number := number_of(value)) is not None and compare(number, Decimal(bound)),
        lambda narrow, wide: narrow == wide or compare(Decimal(narrow), Decimal(wide)),
        lambda value: "is not a number" if number_of(value) is None else None,
    )


def _on_text(
    word: str,
    expects: str,
    fits: Callable[[str], object],
    passes: Callable[[str, str], bool],
    within: Callable[[str, str], bool],
    doubt: Callable[[str], str | None],
) -> Check:
    not_text = f"is not text of at most {MAX_CHECKED_TEXT:,} characters"
    return Check(
        word,
        expects,
        lambda operand: _is_text(operand) and bool(fits(operand)),
        lambda value, operand: _is_text(value) and passes(value, operand),
        within,
        lambda value: doubt(value) if _is_text(value) else not_text,
    )


CHECKS: dict[str, Check] = {
    "oneOf": Check("in", "a JSON value", lambda _: True, same_json, same_json),
    "atMost": _bound("<=", operator.le),
    "below": _bound("<", operator.lt),
    "atLeast": _bound(">=", operator.ge),
    "above": _bound(">", operator.gt),
    "under": _on_text(
        "under",
        "a folder or URI with no '..', '~' or variable",
        paths.path_parts,
        paths.is_under,
        paths.is_under,
        paths.path_doubt,
    ),
    "host": _on_text(
        "host",
        "a host such as example.com, *.example.com or localhost:8080",
        addresses.HOST_PATTERN.fullmatch,
        addresses.has_host,
        addresses.name_within,
        addresses.url_doubt,
    ),
    "domain": _on_text(
        "domain",
        "a domain such as example.com or *.example.com",
        addresses.DOMAIN_PATTERN.fullmatch,
        addresses.has_domain,
        addresses.name_within,
        addresses.address_doubt,
    ),
    "glob": _on_text(
        "glob", "a pattern such as docs/*.md", bool, paths.matches_glob, paths.glob_within, paths.text_doubt
    ),
    # It is put to each key of an object.
    "only": Check(
        "only",
        "the name of an argument",
        lambda name: _is_text(name) and bool(name),
        operator.eq,
        operator.eq,
        lambda value: None if isinstance(value, dict) else "is not an object",
    ),
}
