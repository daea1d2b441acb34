"""The constraints that one tool's past arguments suggest: folders, hosts, domains, commands, numbers and choices.

Each is a guess from the values' shape. It is offered only if the real test passes every one of those calls.
"""

import json
import os
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from pfc.errors import InputError
from pfc.format.terms.addresses import domain_of, host_of
from pfc.format.terms.commands import commands_in, read_entry
from pfc.format.terms.fields import FieldError, field_text, number_of, number_text, values_at
from pfc.format.terms.models import target_text
from pfc.format.text import counted
from pfc.grants.terms_text import parse_terms
from pfc.limits import MAX_TERMS

_MOST_NESTING = 3
_MOST_FOLDERS = 8
# A few words count as a choice once each has been seen this often, on average.
_MOST_CHOICES, _SIGHTINGS_PER_CHOICE = 3, 5
_COMMAND_FIELDS = ("command", "cmd")
# The next value of a number that names or finds something says nothing of its size.
_POSITION = re.compile(
    r"(?i:(?:^|_)(?:id|ids|number|index|offset|page|line|cursor))$|[a-z](?:Id|Number|Index)$"
)

Field = tuple[str, ...]


class Bound(NamedTuple):
    """A `rule` that `asks` belongs under approve-unless. With no rule, `evidence` says why there is none."""

    rule: str | None
    evidence: str
    asks: bool = False


def bounds_on(target: str, calls: Sequence[Any]) -> Iterator[Bound]:
    for field in sorted({field for arguments in calls for field in _leaves(arguments, ())}):
        name = field_text(field)
        try:
            found = [values_at(arguments, field, optional=True) for arguments in calls]
        except FieldError:
            continue
        values = [value for each in found for value in each if value is not None]
        subject, seen = (
            f"{target_text(target)} {name}{'' if all(found) else '?'}",
            counted(len(values), "value"),
        )
        if field[-1] in _COMMAND_FIELDS and (test := _commands(values)):
            yield Bound(f"{subject} {test}", f"{name} had {seen}. Any other command line asks.", asks=True)
        elif values and (test := _test_for(field, values)):
            evidence = f"{name} had {seen}, {len(set(map(repr, values)))} of them different."
            yield _proven(f"{subject} {test}", evidence, calls)


def _leaves(value: Any, field: Field) -> Iterator[Field]:
    if not isinstance(value, dict | list):
        yield from [field] if field else []
    elif len(field) < _MOST_NESTING:
        parts = value.items() if isinstance(value, dict) else (("*", item) for item in value)
        for name, part in parts:
            yield from _leaves(part, (*field, name))


def _proven(rule: str, evidence: str, calls: Sequence[Any]) -> Bound:
    try:
        faults = (term.fault(each) for term in parse_terms(args=[rule]).constraints for each in calls)
        fault = next(filter(None, faults), None)
    except InputError:
        fault = "it cannot be written as a term"
    return (
        Bound(None, f"Left out, since a past call would fail ({fault}): {rule}")
        if fault
        else Bound(rule, evidence)
    )


def _test_for(field: Field, values: Sequence[Any]) -> str | None:
    numbers = [number for value in values if (number := number_of(value)) is not None]
    if len(numbers) == len(values):
        low, high = min(Decimal(0), *numbers), max(numbers)
        is_position = any(map(_POSITION.search, field[-2:] if field[-1] == "*" else field[-1:]))
        return None if is_position else f"between {number_text(low)} and {number_text(high)}"
    if not all(isinstance(value, str) for value in values):
        return None
    readers: dict[str, Callable[[str], tuple[str, ...]]] = {"host": host_of, "domain": domain_of}
    for word, read in readers.items():
        with suppress(ValueError):
            return f"{word} {_listed({read(value)[-1] for value in values})}"
    if all(value.startswith("/") and "\n" not in value for value in values):
        return f"under {_listed(_folders(values))}"
    choices = set(values)
    is_choice = len(choices) <= min(_MOST_CHOICES, len(values) // _SIGHTINGS_PER_CHOICE)
    if is_choice and all(re.fullmatch(r"[\w./-]{1,40}", choice) for choice in choices):
        return f"in {', '.join(map(json.dumps, sorted(choices)))}"
    return None


def _folders(paths: Sequence[str]) -> set[str]:
    """The folders that hold the paths. Where they are many, the deepest give way to their parents."""
    folders = _outermost({_folder_of(posixpath.normpath(path)) for path in set(paths)})
    while len(folders) > _MOST_FOLDERS and (depth := max(each.count("/") for each in folders)) > 3:
        folders = _outermost(
            {posixpath.dirname(each) if each.count("/") == depth else each for each in folders}
        )
    return folders


def _folder_of(path: str) -> str:
    """One file does not open the top folder, or the user's own."""
    parent = posixpath.dirname(path)
    return path if os.path.isdir(path) or parent in ("/", os.path.expanduser("~")) else parent


def _outermost(folders: set[str]) -> set[str]:
    def is_inside_another(folder: str) -> bool:
        parent = posixpath.dirname(folder)
        return parent != folder and (parent in folders or is_inside_another(parent))

    return {folder for folder in folders if not is_inside_another(folder)}


def _commands(lines: Sequence[Any]) -> str | None:
    """Only whole commands, since further words can turn a harmless program."""
    commands = (words for line in lines if isinstance(line, str) for words in commands_in(line) or ())
    entries = {shlex.join(map(str, words)) for words in commands if None not in words}
    whole = {text for text in entries if (entry := read_entry(text)) and not entry.is_open}
    return f"runs {_listed(set(sorted(whole, key=len)[:MAX_TERMS]))}" if whole else None


def _listed(values: set[str]) -> str:
    plain = re.compile(r"[\w./:-]+(?: [\w./:-]+)*")
    return ", ".join(each if plain.fullmatch(each) else json.dumps(each) for each in sorted(values))
