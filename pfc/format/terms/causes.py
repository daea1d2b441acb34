"""Plainer words for why values failed a test. They change no verdict, and never hold a value."""

import string
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pfc.format.terms.fields import kind_of
from pfc.format.terms.paths import is_absolute

if TYPE_CHECKING:
    from pfc.format.terms.models import Constraint

OUTSIDE = "the argument is outside it"

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def real_cause(term: "Constraint", values: Sequence[Any], fault: str) -> str:
    """`fault` is what the test itself says of `values`."""
    wanted = _kinds_for(term)
    if other := next((kind for kind in map(kind_of, values) if kind not in wanted), None):
        advice = ". To leave it unset, leave it out" if other == "null" and term.optional else ""
        return f"the argument is {other}, not {' or '.join(wanted)}{advice}"
    if fault != OUTSIDE or wanted != ["text"]:
        return fault
    on_paths = term.test in ("under", "glob")
    if on_paths and all(map(is_absolute, term.values)) and not all(map(is_absolute, values)):
        return "the argument is a relative path, so write it as an absolute one"
    if on_paths and not any(map(is_absolute, term.values)) and any(map(is_absolute, values)):
        return "the argument is an absolute path, so write it as a relative one"
    if (on_paths or term.test == "oneOf") and term.check.fault(_lower(values), _lower(term.values)) is None:
        return "the argument differs in upper and lower case"
    return fault


def _kinds_for(term: "Constraint") -> list[str]:
    if term.test == "oneOf":
        return list(dict.fromkeys(map(kind_of, term.values)))
    if term.test == "notOneOf":
        return ["text", "a number", "a boolean"]
    if term.is_bound:
        return ["a number"]
    return ["an object"] if term.test == "only" else ["text"]


def _lower(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(text.translate(_LOWER) for text in texts)
